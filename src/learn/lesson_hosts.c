/* From the recorded hosts to rules for exactly those names and ports. */
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "learn/lesson.h"
#include "net/dns_message.h"
#include "net/rules.h"
#include "net/scope.h"

#define METADATA_DOUBT "a cloud's metadata service hands out this machine's credentials"

typedef struct {
    Host host;
    uint16_t port; /* 0 for a look-up. */
    unsigned uses;
} Contact;

static bool is_localhost(const Host *host)
{
    return text_equal(host->text, "localhost");
}

static Scope scope_of(const Contact *contact)
{
    if (contact->uses & USE_METADATA)
        return SCOPE_METADATA;

    Scope scope = contact->host.is_address ? address_scope(&contact->host.address) : SCOPE_PUBLIC;

    return scope == SCOPE_PUBLIC && contact->uses & USE_LOCAL ? SCOPE_LOCAL : scope;
}

static const char *doubt_of(const Contact *contact)
{
    Scope scope = scope_of(contact);

    if (scope == SCOPE_METADATA)
        return METADATA_DOUBT;
    if (is_localhost(&contact->host))
        return "it is a service of this machine";
    if (scope == SCOPE_LOCAL)
        return "it is on a local network, which every allowed host may then lead to";
    return !contact->host.is_address && name_sounds_local(contact->host.text)
               ? "by its name, it is on a local network"
               : NULL;
}

/* For a contact that some rule covers. */
static bool gets_through(const NetworkPolicy *network, const Contact *contact)
{
    Ports loopback = rules_loopback_ports(network);
    AUTO_FREE uint16_t *ports = loopback.items;

    if (is_localhost(&contact->host))
        return ports_have(&loopback, contact->port);
    if (contact->host.is_address)
        return rules_judge_dial(network, &(Endpoint){contact->host.address, contact->port},
                                contact->uses & USE_LOCAL)
                   .kind == VERDICT_ALLOWED;
    return scope_of(contact) == SCOPE_PUBLIC ||
           (scope_of(contact) == SCOPE_LOCAL && !network->deny_local);
}

static bool has_port_on_record(const Record *record, const Host *name)
{
    AUTO_FREE char *start = xasprintf("%s:", name->text);
    const char *other;
    const json_t *uses;

    json_object_foreach(record->hosts, other, uses)
    {
        if (text_starts_with(other, start) && json_integer_value(uses) & USE_REACH)
            return true;
    }
    return false;
}

/* Returns the rule that covers the contact, or NULL. */
static const HostRule *study_contact(Lesson *lesson, const Record *record, const Contact *contact,
                                     size_t *count)
{
    const NetworkPolicy *network = &lesson->plan->policy->network;
    const HostText text = host_text(&contact->host, contact->port);
    const Verdict verdict = contact->port
                                ? rules_judge_connection(network, &contact->host, contact->port)
                                : rules_judge_lookup(network, &contact->host);
    bool is_allowed = verdict.kind == VERDICT_ALLOWED;
    HostRule rule = {0};
    Error err;

    if (verdict.kind == VERDICT_DENIED) {
        strlist_addf(&lesson->barred, "--allow-host %s: network.deniedHosts names it", text.text);
    } else if ((is_allowed && network->mode != NETWORK_NONE && gets_through(network, contact)) ||
               (!contact->port && has_port_on_record(record, &contact->host))) {
        /* Nothing to add. */
    } else if (contact->uses & USE_METADATA && !contact->host.is_address) {
        strlist_addf(&lesson->barred, "--allow-host %s: " METADATA_DOUBT, text.text);
    } else if (host_rule_parse(text.text, &rule, &err) < 0) {
        strlist_addf(&lesson->barred, "--allow-host %s: %s", text.text, err.message);
    } else if (++*count <= LESSON_MAX_OF_A_KIND) {
        *LIST_APPEND(&lesson->suggestions) = (Suggestion){
            .key = KEY_HOSTS,
            .value = xstrdup(rule.text),
            .doubt = doubt_of(contact),
            .needs_local = network->deny_local && scope_of(contact) != SCOPE_PUBLIC,
        };
    }
    host_rule_clear(&rule);
    return is_allowed ? verdict.rule : NULL;
}

static void note_unfit(Lesson *lesson, const Record *record)
{
    const char *name;
    const json_t *uses;

    json_object_foreach(record->hosts, name, uses)
    {
        if (!(json_integer_value(uses) & USE_UNFIT))
            continue;
        lesson->needs_full_network = lesson->plan->policy->network.mode == NETWORK_FULL;
        strlist_addf(&lesson->apart, "--net full: no host rule carries what it sent to %s%s", name,
                     lesson->needs_full_network ? ", so the network stays unfiltered" : "");
    }
}

void lesson_from_hosts(Lesson *lesson, const Record *record)
{
    const NetworkPolicy *network = &lesson->plan->policy->network;
    const HostRules *rules = &network->allowed_hosts;
    AUTO_FREE bool *is_used = xcalloc(rules->count + 1, sizeof *is_used);
    size_t count = 0;
    const char *name;
    const json_t *uses;

    note_unfit(lesson, record);
    if (lesson->needs_full_network)
        return;
    json_object_foreach(record->hosts, name, uses)
    {
        Contact contact = {.uses = (unsigned)json_integer_value(uses)};
        Host owner;

        if (!(contact.uses & USE_REACH) ||
            !host_parse_authority(name, strlen(name), &contact.host, &contact.port))
            continue;
        if (!contact.port && dns_service_owner(&contact.host, &owner))
            contact.host = owner;

        const HostRule *rule = study_contact(lesson, record, &contact, &count);

        if (rule)
            is_used[rule - rules->items] = true;
    }
    if (count > LESSON_MAX_OF_A_KIND)
        strlist_addf(&lesson->barred,
                     "%zu more hosts: save these %d and learn again, or allow a "
                     "domain",
                     count - LESSON_MAX_OF_A_KIND, LESSON_MAX_OF_A_KIND);
    for (size_t i = 0; i < rules->count; i++)
        if (!is_used[i])
            strlist_addf(&lesson->unused, KEY_HOSTS " %s (%s)", rules->items[i].text,
                         rules->items[i].origin);
}
