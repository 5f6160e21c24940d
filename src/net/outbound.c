#include "net/outbound.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "net/dial.h"
#include "net/events.h"
#include "net/inspect.h"
#include "net/netlink.h"
#include "net/tunnel.h"

enum {
    HTTP_PORT = 80,
    PEEK_SIZE = 8192,
    FIRST_BYTES_MS = 100, /* After this, the far side is taken to speak first. */
    FIRST_HTTP_BYTES_MS = 10 * 1000,
    PROXIED_LOOKUP_MS = 1000, /* Behind a proxy, the host's own DNS may never answer. */
    TUNNEL_MS = 30 * 1000,
};

struct Outbound {
    Broker *broker;
    const Attempt *attempt;
    int client;
    ReachedFunction *on_done;
    void *context;

    const Proxy *proxy;       /* NULL to go direct. */
    const Proxy *last_resort; /* For a name that this host does not know. */
    bool forwards;

    struct event *wait; /* For the step at hand. */
    Waiter waiter;
    Dial *dial;
    int to_proxy;
    TunnelReply *reply;
};

/* Each step below ends by starting the next or by finishing, after which `outbound` may be gone. */

static void give_up(Outbound *outbound)
{
    outbound->on_done(outbound->context, &(Reached){.fd = -1});
}

/* The server sees a reset and nothing more. A host that is down is its own business to report, but
 * it does not know that there is a proxy. */
static void fail(Outbound *outbound, const char *cause)
{
    const Notifier *notifier = outbound->broker->notifier;
    HostText target = host_text(&outbound->attempt->host, outbound->attempt->port);
    const Proxy *proxy = outbound->proxy;

    if (proxy)
        deny_by_proxy(&outbound->broker->denials, outbound->attempt, proxy, cause);
    else
        notify_step(notifier, "cannot reach %s: %s", target.text, cause);
    give_up(outbound);
}

static void wait_for(Outbound *outbound, int fd, uint64_t ms, event_callback_fn then)
{
    event_drop(&outbound->wait);
    outbound->wait =
        must_have(event_new(outbound->broker->loop, fd, fd < 0 ? 0 : EV_READ, then, outbound));
    event_arm_for(outbound->wait, ms);
}

static void on_tunnel_reply(int fd, short what, void *context)
{
    Outbound *outbound = context;
    Error err = {.message = "it did not answer"};
    TunnelState state =
        what & EV_READ ? tunnel_read_reply(fd, outbound->reply, &err) : TUNNEL_FAILED;

    if (state == TUNNEL_WAITING)
        event_arm_for(outbound->wait, TUNNEL_MS);
    else if (state == TUNNEL_OPEN)
        outbound->on_done(outbound->context, &(Reached){.fd = take_fd(&outbound->to_proxy)});
    else
        fail(outbound, err.message);
}

static void open_tunnel(Outbound *outbound, int fd)
{
    const Attempt *attempt = outbound->attempt;
    Error err;

    outbound->to_proxy = fd;
    outbound->reply = xcalloc(1, sizeof *outbound->reply);
    if (tunnel_request(fd, outbound->proxy, &attempt->host, attempt->port, &err) < 0)
        fail(outbound, err.message);
    else
        wait_for(outbound, fd, TUNNEL_MS, on_tunnel_reply);
}

void outbound_note_failure(Broker *broker, int failure)
{
    Error err;

    if ((failure != EMFILE && failure != ENFILE) || broker->has_told_of_shortage)
        return;
    broker->has_told_of_shortage = true;
    errno = failure;
    error_fill_errno(&err, "cannot pass on the server's connections");
    notify(broker->notifier, &(Notice){NOTICE_WARNING, "warning", err.message, err.mend, NULL});
}

static void on_dialled(void *context, int fd, const Address *address, int failure)
{
    Outbound *outbound = context;

    outbound_note_failure(outbound->broker, failure);
    if (fd < 0)
        fail(outbound, strerror(failure));
    else if (!outbound->proxy)
        outbound->on_done(outbound->context, &(Reached){fd, true, *address, NULL});
    else if (outbound->forwards)
        outbound->on_done(outbound->context, &(Reached){.fd = fd, .forwarder = outbound->proxy});
    else
        open_tunnel(outbound, fd);
}

static void dial(Outbound *outbound, const Addresses *addresses, uint16_t port)
{
    if (addresses->count == 0)
        fail(outbound, "its name does not resolve");
    else
        outbound->dial = dial_start(outbound->broker->loop,
                                    &(DialRequest){*addresses, port, -1, on_dialled, outbound});
}

static void resolve(Outbound *outbound, const Question *question,
                    void (*then)(void *context, const Answer *answer))
{
    Broker *broker = outbound->broker;

    outbound->waiter = (Waiter){.on_answer = then, .context = outbound};
    if (question->name.is_address) {
        then(outbound, &(Answer){.addresses = {{question->name.address}, 1}});
    } else if (!resolver_ask(broker->resolver, question, PREFER_RECENT, &outbound->waiter)) {
        deny_over_cap(&broker->denials, outbound->attempt, RESOLVER_CAP_TEXT);
        give_up(outbound);
    }
}

/* The user chose the proxy, so the rules do not apply to its address. */
static void on_proxy_resolved(void *context, const Answer *answer)
{
    Outbound *outbound = context;

    dial(outbound, &answer->addresses, outbound->proxy->port);
}

static Verdict judge_address(const Outbound *outbound, const Address *address)
{
    const Broker *broker = outbound->broker;
    bool is_hosts_own =
        broker->policy->deny_local && netlink_is_own_address(broker->host_routes, address);

    return rules_judge_dial(broker->policy, &(Endpoint){*address, outbound->attempt->port},
                            is_hosts_own);
}

static void on_host_resolved(void *context, const Answer *answer)
{
    Outbound *outbound = context;
    const Addresses *found = &answer->addresses;
    Addresses allowed = {0};
    const Address *barred = NULL;
    Verdict refusal = {0};

    event_drop(&outbound->wait);
    for (size_t i = 0; i < found->count; i++) {
        Verdict verdict = judge_address(outbound, &found->items[i]);

        if (verdict.kind == VERDICT_ALLOWED) {
            addresses_add(&allowed, &found->items[i]);
        } else if (!barred) {
            barred = &found->items[i];
            refusal = verdict;
        }
    }
    if (found->count == 0 && !outbound->proxy)
        outbound->proxy = outbound->last_resort;

    /* A proxy might pick any of the addresses, so one that is barred is enough. */
    if (barred && (outbound->proxy || allowed.count == 0)) {
        deny_by_verdict(&outbound->broker->denials, outbound->attempt, refusal, barred);
        give_up(outbound);
    } else if (outbound->proxy) {
        resolve(outbound, &(Question){outbound->proxy->host, LOOKUP_ADDRESSES, true},
                on_proxy_resolved);
    } else {
        dial(outbound, &allowed, outbound->attempt->port);
    }
}

static void on_slow_lookup(int fd, short what, void *context)
{
    Outbound *outbound = context;

    (void)fd, (void)what;
    waiter_cancel(&outbound->waiter);
    on_host_resolved(outbound, &(Answer){.status = LOOKUP_FAILED});
}

static void resolve_host(Outbound *outbound)
{
    Question question =
        broker_question(outbound->broker, &outbound->attempt->host, LOOKUP_ADDRESSES);

    if (outbound->proxy)
        wait_for(outbound, -1, PROXIED_LOOKUP_MS, on_slow_lookup);
    resolve(outbound, &question, on_host_resolved);
}

/* An upgrade, such as to a WebSocket, needs a tunnel. */
static bool starts_plain_http(const Outbound *outbound)
{
    uint8_t bytes[PEEK_SIZE];
    ssize_t got = recv(outbound->client, bytes, sizeof bytes, MSG_PEEK);
    Inspector inspector = {0};
    Finding found;

    if (got <= 0)
        return false;
    found = inspector_next(&inspector, bytes, (size_t)got);
    if (found.kind == FINDING_HTTP_REQUEST)
        return !found.request.offers_upgrade;
    if (inspector.state == INSPECT_HTTP_HEAD)
        return true;
    return inspector.state == INSPECT_PROTOCOL && found.kind != FINDING_PLAIN &&
           outbound->attempt->port == HTTP_PORT;
}

static void on_first_bytes(int fd, short what, void *context)
{
    Outbound *outbound = context;
    const Proxies *proxies = &outbound->broker->proxies;
    bool is_http = starts_plain_http(outbound);
    const Proxy *its_own = is_http ? &proxies->http : &proxies->https;

    (void)fd, (void)what;
    if (its_own->port) {
        outbound->proxy = its_own;
        outbound->forwards = is_http;
    } else {
        outbound->last_resort = is_http ? &proxies->https : &proxies->http;
    }
    resolve_host(outbound);
}

Outbound *outbound_new(Broker *broker, const Attempt *attempt, int client, ReachedFunction *on_done,
                       void *context)
{
    Outbound *outbound = xcalloc(1, sizeof *outbound);

    *outbound = (Outbound){
        .broker = broker,
        .attempt = attempt,
        .client = client,
        .on_done = on_done,
        .context = context,
        .to_proxy = -1,
    };
    return outbound;
}

void outbound_start(Outbound *outbound)
{
    const Attempt *attempt = outbound->attempt;

    if (proxies_apply(&outbound->broker->proxies, &attempt->host, attempt->port))
        wait_for(outbound, outbound->client,
                 attempt->port == HTTP_PORT ? FIRST_HTTP_BYTES_MS : FIRST_BYTES_MS, on_first_bytes);
    else
        resolve_host(outbound);
}

void outbound_drop(Outbound **outbound)
{
    if (!*outbound)
        return;
    event_drop(&(*outbound)->wait);
    waiter_cancel(&(*outbound)->waiter);
    dial_drop(&(*outbound)->dial);
    close_fd(&(*outbound)->to_proxy);
    free((*outbound)->reply);
    free(*outbound);
    *outbound = NULL;
}
