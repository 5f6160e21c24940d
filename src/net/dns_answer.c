#include "net/dns_answer.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

enum {
    WAITING_MAX = 4096
};

static bool asks_for_address(const DnsQuery *query)
{
    return query->type == ns_t_a || query->type == ns_t_aaaa;
}

static bool asks_for_records(const DnsQuery *query)
{
    return query->type == ns_t_srv || query->type == ns_t_txt || query->type == ns_t_mx;
}

static void reply_empty(DnsExchange *exchange, ns_rcode code)
{
    DnsReply reply;

    dns_reply_start(&reply, &exchange->query, code, exchange->reply_limit);
    exchange->on_reply(exchange, &reply);
}

/* Both families get a stand-in whatever the name has outside, since the broker dials either. */
static void reply_with_standin(DnsExchange *exchange)
{
    Broker *broker = exchange->answerer->broker;
    int family = exchange->query.type == ns_t_a ? AF_INET : AF_INET6;
    Address standin = standins_assign(&broker->standins, &exchange->query.name, family);
    DnsReply reply;

    dns_reply_start(&reply, &exchange->query, ns_r_noerror, exchange->reply_limit);
    if (family == AF_INET || broker->has_ipv6)
        dns_reply_add_address(&reply, &standin);
    exchange->on_reply(exchange, &reply);
}

/* For clients that skip the hosts file. */
static void reply_with_loopback(DnsExchange *exchange)
{
    DnsReply reply;

    dns_reply_start(&reply, &exchange->query, ns_r_noerror, exchange->reply_limit);
    if (asks_for_address(&exchange->query))
        dns_reply_add_address(&reply, exchange->query.type == ns_t_a ? &LOOPBACK_V4 : &LOOPBACK_V6);
    exchange->on_reply(exchange, &reply);
}

static void reply_with_records(DnsExchange *exchange, const Answer *answer)
{
    DnsReply reply;

    dns_reply_start(&reply, &exchange->query, ns_r_noerror, exchange->reply_limit);
    if (dns_reply_copy_records(&reply, exchange->query.type, answer->reply, answer->reply_size))
        exchange->on_reply(exchange, &reply);
    else
        reply_empty(exchange, ns_r_servfail);
}

static void on_answer(void *context, const Answer *answer)
{
    DnsExchange *exchange = context;

    exchange->answerer->waiting--;
    if (answer->status != LOOKUP_FOUND)
        reply_empty(exchange, answer->status == LOOKUP_FAILED ? ns_r_servfail : ns_r_nxdomain);
    else if (answer->addresses.count > 0)
        reply_with_standin(exchange);
    else if (answer->reply)
        reply_with_records(exchange, answer);
    else
        reply_empty(exchange, ns_r_noerror);
}

static void ask_outside(DnsExchange *exchange, const Attempt *attempt)
{
    DnsAnswerer *answerer = exchange->answerer;
    Broker *broker = answerer->broker;
    const DnsQuery *query = &exchange->query;
    Question question = broker_question(broker, &query->name,
                                        asks_for_address(query) ? LOOKUP_ADDRESSES : query->type);

    exchange->waiter = (Waiter){.on_answer = on_answer, .context = exchange};
    if (++answerer->waiting <= WAITING_MAX &&
        resolver_ask(broker->resolver, &question, PREFER_FRESH, &exchange->waiter))
        return;
    answerer->waiting--;
    deny_over_cap(&broker->denials, attempt, RESOLVER_CAP_TEXT);
    reply_empty(exchange, ns_r_servfail);
}

/* A service's name is the server's choice and goes outside, so only a few different ones may. */
static bool admit_service(DnsAnswerer *answerer, const Host *name, const Host *owner)
{
    AUTO_FREE char *prefix = xstrndup(name->text, strlen(name->text) - strlen(owner->text));

    if (answerer->services.count < DNS_SERVICES_MAX)
        strlist_add_once(&answerer->services, prefix);
    return strlist_has(&answerer->services, prefix);
}

static Verdict judge(DnsAnswerer *answerer, const DnsQuery *query)
{
    const NetworkPolicy *policy = answerer->broker->policy;
    Verdict verdict = rules_judge_lookup(policy, &query->name);
    Host owner;

    if (verdict.kind == VERDICT_HOST_UNLISTED &&
        (query->type == ns_t_srv || query->type == ns_t_txt) &&
        dns_service_owner(&query->name, &owner) &&
        rules_judge_lookup(policy, &owner).kind == VERDICT_ALLOWED &&
        admit_service(answerer, &query->name, &owner))
        verdict.kind = VERDICT_ALLOWED;
    return verdict;
}

/* No rule would give these an answer, so refusing them is not worth a report. */
static bool is_never_answered(const Host *name)
{
    return !name->text[0] || name_is_below(name->text, "in-addr.arpa") ||
           name_is_below(name->text, "ip6.arpa");
}

void dns_answer(DnsAnswerer *answerer, DnsExchange *exchange)
{
    Broker *broker = answerer->broker;
    const DnsQuery *query = &exchange->query;
    const Attempt attempt = {ATTEMPT_LOOKUP, query->name, 0};
    Verdict verdict;

    exchange->answerer = answerer;
    broker->usage.lookups++;
    if (is_never_answered(&query->name)) {
        reply_empty(exchange, ns_r_nxdomain);
        return;
    }
    if (text_equal(query->name.text, "localhost")) {
        reply_with_loopback(exchange);
        return;
    }
    verdict = judge(answerer, query);
    deny_by_verdict(&broker->denials, &attempt, verdict, NULL);
    if (verdict.kind != VERDICT_ALLOWED) {
        reply_empty(exchange, ns_r_nxdomain);
    } else if (asks_for_address(query) && proxies_apply(&broker->proxies, &query->name, 0)) {
        reply_with_standin(exchange); /* Perhaps only the proxy knows the name. */
    } else if (asks_for_address(query) || asks_for_records(query)) {
        ask_outside(exchange, &attempt);
    } else {
        reply_empty(exchange, ns_r_noerror);
    }
}

void dns_answer_cancel(DnsExchange *exchange)
{
    if (exchange->waiter.is_waiting)
        exchange->answerer->waiting--;
    waiter_cancel(&exchange->waiter);
}
