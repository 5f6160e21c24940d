/* The upstream proxies that the supervisor's own environment names. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"
#include "net/host.h"

typedef struct {
    Host host;
    uint16_t port;     /* 0 where there is no such proxy. */
    char *credentials; /* A whole Proxy-Authorization line, or empty. */
} Proxy;

typedef struct {
    Proxy http, https;
    StrList exempt; /* The entries of NO_PROXY. */
} Proxies;

/* Takes [http://][USER[:PASSWORD]@]HOST[:PORT][/]. An error never quotes the URL. */
int proxy_parse(const char *url, Proxy *ret, Error *err);

/* A lower-case variable wins over its upper-case twin. Call proxies_clear after a failure too. */
int proxies_from_environment(Proxies *proxies, Error *err);
void proxies_clear(Proxies *proxies);

/* Whether there is a proxy, and NO_PROXY does not exempt the host. A port of 0 stands for any. */
bool proxies_apply(const Proxies *proxies, const Host *host, uint16_t port);
