/* DNS for the sandbox, over UDP and, for long answers, TCP. */
#pragma once

#include "net/broker.h"

typedef struct DnsServer DnsServer;

DnsServer *dns_server_new(Broker *broker);

/* Each takes over `fd`, and is called once. */
void dns_server_serve_datagrams(DnsServer *server, int fd);
void dns_server_serve_streams(DnsServer *server, int fd);

/* Takes NULL. */
void dns_server_free(DnsServer *server);
