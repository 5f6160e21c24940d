/* Asking a proxy for a tunnel, with CONNECT. */
#pragma once

#include "net/proxy.h"

typedef struct {
    char text[8192];
    size_t size;
} TunnelReply;

typedef enum {
    TUNNEL_WAITING,
    TUNNEL_OPEN,
    TUNNEL_FAILED,
} TunnelState;

int tunnel_request(int fd, const Proxy *proxy, const Host *host, uint16_t port, Error *err);

/* Call it when `fd` is readable; `reply` starts zeroed. It reads no byte past the proxy's reply, as
 * those are the far side's. */
TunnelState tunnel_read_reply(int fd, TunnelReply *reply, Error *err);
