/* The wording of every refusal: what was stopped, by which rule, and what would allow it. */
#pragma once

#include "base/notice.h"
#include "net/proxy.h"
#include "net/rules.h"

typedef struct {
    const Notifier *notifier;
    uint64_t count;
    uint64_t last_hash, last_ms;
} Denials;

typedef enum {
    ATTEMPT_LOOKUP,
    ATTEMPT_CONNECTION,
    ATTEMPT_DATAGRAM,
} AttemptKind;

typedef struct {
    AttemptKind kind;
    Host host;
    uint16_t port; /* 0 for a look-up. */
} Attempt;

/* `dialled` is the address that the verdict is about, or NULL if it is about the host.
 * What is allowed is reported as a step, with the event "allowed". */
void deny_by_verdict(Denials *denials, const Attempt *attempt, Verdict verdict,
                     const Address *dialled);

/* `field` is where the other site was named, such as "TLS server name". `rule` is the deny rule
 * that covers that site, or NULL if it is only not the one that was dialled. */
void deny_other_site(Denials *denials, const Attempt *attempt, const char *field, const Host *site,
                     const HostRule *rule);
void deny_broken(Denials *denials, const Attempt *attempt, const char *protocol);
void deny_any_site(Denials *denials, const Attempt *attempt, const char *protocol,
                   const Address *dialled);
void deny_proxy_method(Denials *denials, const Attempt *attempt);
void deny_by_proxy(Denials *denials, const Attempt *attempt, const Proxy *proxy, const char *cause);
void deny_datagram(Denials *denials, const Attempt *attempt);
void deny_stale_standin(Denials *denials, const Attempt *attempt);

/* `cap` says which, as in "4096 connections are open". */
void deny_over_cap(Denials *denials, const Attempt *attempt, const char *cap);
