/* Stand-in addresses. DNS inside gives each allowed name an address of its own, so the address that
 * a server dials tells which name it means.
 *
 * They come from 29.77.0.0/16 and 3ffe:6d63:7063::/112. Nobody serves anything there, yet address
 * libraries call both public, so a server's own guard against private addresses lets them by. The
 * last 16 bits are a number: those below STANDIN_FIRST are kept for the link to the broker. */
#pragma once

#include "net/host.h"

enum {
    STANDIN_GATEWAY = 1,
    STANDIN_SANDBOX = 2,
    STANDIN_FIRST = 257,
    STANDINS_MAX = 4096,
};

typedef struct {
    char *name;
    uint16_t number;
    uint64_t last_use;
} Standin;

typedef struct {
    Standin *items;
    size_t count;
    uint16_t last_number;
    uint64_t uses;
} Standins;

Address standin_address(int family, uint16_t number);
bool address_is_standin(const Address *address);

/* A full table forgets the name that has been unused for longest. */
Address standins_assign(Standins *standins, const Host *name, int family);
bool standins_find(Standins *standins, const Address *address, Host *ret);
void standins_clear(Standins *standins);
