/* A host as a server names it, in one spelling, so that two of them can be compared. */
#pragma once

#include "net/address.h"

enum {
    HOST_NAME_SIZE = 254 /* The longest name of DNS, and a NUL. */
};

typedef struct {
    char text[HOST_NAME_SIZE]; /* Lower case, no trailing dot, no brackets. Empty for no host. */
    bool is_address;
    Address address;
} Host;

typedef struct {
    char text[HOST_NAME_SIZE + 8];
} HostText;

/* Reads a name (letters, digits, '-' and '_', in labels) or an address without brackets. */
bool host_parse(const char *text, size_t length, Host *ret);

/* Reads HOST or HOST:PORT, with IPv6 in brackets. The port is 0 where there is none. */
bool host_parse_authority(const char *text, size_t length, Host *ret, uint16_t *ret_port);

Host host_from_address(const Address *address);

/* As a rule or a URL spells it. A port of 0 is left out. */
HostText host_text(const Host *host, uint16_t port);

/* Whether `name` is a subdomain of `domain`, at any depth. */
bool name_is_below(const char *name, const char *domain);

/* Whether it has one label, or ends as the names of a local network do. */
bool name_sounds_local(const char *name);
