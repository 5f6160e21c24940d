#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

typedef enum {
    HOST_RULE_ANY,        /* `*` */
    HOST_RULE_NAME,       /* `api.example.com` */
    HOST_RULE_SUBDOMAINS, /* `*.example.com` */
    HOST_RULE_RANGE,      /* An address, or a CIDR range. */
} HostRuleKind;

typedef struct {
    HostRuleKind kind;
    char *name;              /* Lower case, without `*.` or a trailing dot. */
    struct in6_addr address; /* IPv4 in its mapped form, ::ffff:a.b.c.d. */
    unsigned prefix_bits;    /* Of those 128 bits. */
    uint16_t port;           /* 0 where the rule names none. */
    bool may_be_local;       /* For one address: denyLocal spares it. No option sets this. */
    char *text;              /* The rule in its usual spelling, for messages. */
    char *origin;
} HostRule;

typedef struct {
    HostRule *items;
    size_t count;
} HostRules;

/* Leaves `origin` NULL. For a near miss, the error's mend shows the right spelling. */
int host_rule_parse(const char *text, HostRule *ret, Error *err);
void host_rule_clear(HostRule *rule);
