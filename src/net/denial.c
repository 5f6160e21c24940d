#include "net/denial.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"

enum {
    TWIN_MS = 250
};

/* A client tries IPv6 and IPv4 in one breath, and that is one attempt to its user. */
static bool is_twin_of_last(Denials *denials, const char *message)
{
    uint64_t hash = text_hash(TEXT_HASH_START, message, strlen(message));
    uint64_t now = clock_now_ms();
    bool is_twin = hash == denials->last_hash && now - denials->last_ms < TWIN_MS;

    denials->last_hash = is_twin ? 0 : hash;
    denials->last_ms = now;
    return is_twin;
}

static const char *const ACTIONS[] = {
    [ATTEMPT_LOOKUP] = "a look-up of",
    [ATTEMPT_CONNECTION] = "a connection to",
    [ATTEMPT_DATAGRAM] = "UDP to",
};

static json_t *fields_of(const Attempt *attempt)
{
    json_t *fields = json_new_object();

    json_put(fields, "host", json_text(attempt->host.text));
    json_put(fields, "port", attempt->port ? json_integer(attempt->port) : json_null());
    return fields;
}

static void report_allowed(const Denials *denials, const Attempt *attempt)
{
    AUTO_FREE char *message = xasprintf("the host rules allow %s %s", ACTIONS[attempt->kind],
                                        host_text(&attempt->host, attempt->port).text);
    AUTO_JSON json_t *fields = fields_of(attempt);

    notify(denials->notifier, &(Notice){NOTICE_STEP, "allowed", message, NULL, fields});
}

/* `rule` goes in the log, so its spellings are an interface. Frees `reason` and `mend`. */
static void report(Denials *denials, const Attempt *attempt, const char *rule, char *reason,
                   char *mend)
{
    AUTO_FREE char *message = xasprintf("blocked %s %s (%s)", ACTIONS[attempt->kind],
                                        host_text(&attempt->host, attempt->port).text, reason);
    AUTO_JSON json_t *fields = fields_of(attempt);

    json_put(fields, "rule", json_text(rule));
    if (!is_twin_of_last(denials, message)) {
        denials->count++;
        notify(denials->notifier, &(Notice){NOTICE_DENIAL, "denied", message, mend, fields});
    }
    free(reason);
    free(mend);
}

/* Brackets are a pattern to a shell. */
static char *flag_for(const Host *host, uint16_t port)
{
    HostText rule = host_text(host, port);
    const char *quote = rule.text[0] == '[' ? "'" : "";

    return xasprintf("--allow-host %s%s%s", quote, rule.text, quote);
}

static void report_deny_rule(Denials *denials, const Attempt *attempt, const char *subject,
                             const HostRule *rule)
{
    report(denials, attempt, "network.deniedHosts",
           xasprintf("%s%s in network.deniedHosts", subject, rule->text),
           xasprintf("to allow it, remove --deny-host %s%s%s", rule->text,
                     rule->origin && rule->origin[0] != '-' ? ", set at " : "",
                     rule->origin && rule->origin[0] != '-' ? rule->origin : ""));
}

void deny_by_verdict(Denials *denials, const Attempt *attempt, Verdict verdict,
                     const Address *dialled)
{
    Host subject = dialled ? host_from_address(dialled) : attempt->host;
    AUTO_FREE char *flag = flag_for(&subject, attempt->port);
    AUTO_FREE char *matches = xasprintf("%s matches ", subject.text);

    switch (verdict.kind) {
    case VERDICT_HOST_UNLISTED:
        report(denials, attempt, "network.allowedHosts", xstrdup("not in network.allowedHosts"),
               xasprintf("to allow it, add %s", flag));
        break;
    case VERDICT_PORT_UNLISTED:
        report(denials, attempt, "network.allowedPorts",
               xasprintf("port %u is not in network.allowedPorts, or in a rule for this host",
                         attempt->port),
               xasprintf("to allow it, add %s", flag));
        break;
    case VERDICT_DENIED:
        report_deny_rule(denials, attempt, matches, verdict.rule);
        break;
    case VERDICT_LOCAL:
        report(denials, attempt, "network.denyLocal",
               xasprintf("%s is a local address, and network.denyLocal is on", subject.text),
               xstrdup("to allow it, add --allow-local"));
        break;
    case VERDICT_METADATA:
        report(denials, attempt, "metadata",
               xasprintf("%s is a cloud metadata address, which needs a rule of its own",
                         subject.text),
               xasprintf("to allow it, add %s and --allow-local", flag));
        break;
    case VERDICT_ALLOWED:
        report_allowed(denials, attempt);
        break;
    }
}

void deny_other_site(Denials *denials, const Attempt *attempt, const char *field, const Host *site,
                     const HostRule *rule)
{
    AUTO_FREE char *matches = xasprintf("its %s %s matches ", field, site->text);
    AUTO_FREE char *flag = flag_for(site, attempt->port);

    if (rule)
        report_deny_rule(denials, attempt, matches, rule);
    else
        report(denials, attempt, "otherSite",
               xasprintf("its %s names another site, %s", field, site->text),
               xasprintf("to reach that site, the server has to connect to it by name, with %s",
                         flag));
}

void deny_broken(Denials *denials, const Attempt *attempt, const char *protocol)
{
    report(
        denials, attempt, "unreadable",
        xasprintf("its %s is broken or ambiguous, so the site that it names is unknown", protocol),
        xstrdup("only --net full lets such bytes through"));
}

void deny_any_site(Denials *denials, const Attempt *attempt, const char *protocol,
                   const Address *dialled)
{
    Host address = dialled ? host_from_address(dialled) : (Host){.text = "ADDRESS"};
    AUTO_FREE char *flag = flag_for(&address, attempt->port);

    report(denials, attempt, "unreadable",
           xasprintf("%s can name any site at that address", protocol),
           dialled ? xasprintf("to allow it, add %s", flag)
                   : xasprintf("to allow it, put the host in NO_PROXY and add %s", flag));
}

void deny_proxy_method(Denials *denials, const Attempt *attempt)
{
    report(denials, attempt, "proxy",
           xstrdup("TRACE and CONNECT would address the upstream proxy itself"),
           xasprintf("to allow it, put %s in NO_PROXY", attempt->host.text));
}

void deny_by_proxy(Denials *denials, const Attempt *attempt, const Proxy *proxy, const char *cause)
{
    report(
        denials, attempt, "proxy",
        xasprintf("the rules allow it, but the proxy %s failed: %s",
                  host_text(&proxy->host, proxy->port).text, cause),
        xasprintf("check HTTPS_PROXY and HTTP_PROXY, or put %s in NO_PROXY", attempt->host.text));
}

void deny_datagram(Denials *denials, const Attempt *attempt)
{
    report(denials, attempt, "network.mode", xstrdup("network.mode partial carries TCP only"),
           xstrdup("to allow it, use --net full in place of host rules"));
}

void deny_stale_standin(Denials *denials, const Attempt *attempt)
{
    report(denials, attempt, "network.allowedHosts",
           xstrdup("a stand-in address that belongs to no name in network.allowedHosts"),
           xstrdup("the server has to look up a name given with --allow-host, and use the answer"));
}

void deny_over_cap(Denials *denials, const Attempt *attempt, const char *cap)
{
    report(denials, attempt, "cap", xasprintf("over the cap for one server: %s", cap),
           xstrdup("only --net full has no such cap"));
}
