/* A link that a server wants opened in the user's browser. Pure: nothing here asks the system. */
#pragma once

#include "base/error.h"
#include "net/host.h"
#include "policy/policy.h"

enum {
    LINK_MAX = 8000
};

typedef struct {
    bool is_https;
    Host host;
    uint16_t port;
    uint16_t callback_port; /* Of a redirect_uri that leads to the loopback; else 0. */
} WebLink;

/* Takes only an http or https link that every browser reads as we do. The error says why not, and
 * quotes nothing of the link. */
int link_parse(const char *text, WebLink *ret, Error *err);

/* The scheme, the host and the port: the part that holds no secret. The caller frees it. */
char *link_origin(const WebLink *link);

bool link_is_to_loopback(const WebLink *link);

typedef enum {
    LINK_MAY_OPEN,
    LINK_LOCAL,    /* The browser would bring the user's cookies to a service of the host or LAN. */
    LINK_UNLISTED, /* The browser would carry data to a host that the server may not reach. */
} LinkVerdict;

/* Whether the link may be opened without the user's doing. */
LinkVerdict link_judge(const NetworkPolicy *policy, const WebLink *link);
