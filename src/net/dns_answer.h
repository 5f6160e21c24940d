/* Decides the answer to a query from inside. Only an allowed name and a type ever go outside. */
#pragma once

#include "net/broker.h"
#include "net/dns_message.h"

enum {
    DNS_SERVICES_MAX = 16
};

typedef struct {
    Broker *broker;
    size_t waiting;
    StrList services; /* The _SERVICE._tcp prefixes that have gone out. */
} DnsAnswerer;

typedef struct DnsExchange {
    DnsQuery query;
    size_t reply_limit;
    void (*on_reply)(struct DnsExchange *exchange, const DnsReply *reply); /* May free it. */

    DnsAnswerer *answerer;
    Waiter waiter;
} DnsExchange;

/* The caller fills the first three members. on_reply is called once, perhaps before this returns.
 */
void dns_answer(DnsAnswerer *answerer, DnsExchange *exchange);

/* Does nothing if the exchange is not waiting. */
void dns_answer_cancel(DnsExchange *exchange);
