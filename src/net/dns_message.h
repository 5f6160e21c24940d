/* The few DNS messages that the broker reads and writes. */
#pragma once

#include <arpa/nameser.h>

#include "net/host.h"

enum {
    DNS_QUESTION_MAX = NS_MAXCDNAME + NS_QFIXEDSZ,
    DNS_REPLY_MAX = 8192,
};

typedef struct {
    uint16_t id;
    uint16_t flags;
    uint16_t type;
    Host name;                          /* Empty if it is no host name. */
    uint8_t question[DNS_QUESTION_MAX]; /* As it was asked: some clients compare the case. */
    size_t question_size;
} DnsQuery;

typedef struct {
    uint8_t bytes[DNS_REPLY_MAX];
    size_t size;
    size_t limit;
} DnsReply;

/* Takes a standard query with one question of the internet class, and ignores what follows it. */
bool dns_query_parse(const uint8_t *bytes, size_t size, DnsQuery *ret);

/* A record that would take the reply past `limit` bytes marks it as truncated instead. */
void dns_reply_start(DnsReply *reply, const DnsQuery *query, ns_rcode code, size_t limit);
void dns_reply_add_address(DnsReply *reply, const Address *address);

/* Copies the answers of `type` (SRV, MX or TXT) out of another server's reply. False if that is
 * broken. */
bool dns_reply_copy_records(DnsReply *reply, uint16_t type, const uint8_t *bytes, size_t size);

/* For _SERVICE._tcp.NAME and _SERVICE._udp.NAME, gives NAME. */
bool dns_service_owner(const Host *name, Host *ret);
