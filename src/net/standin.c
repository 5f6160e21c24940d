#include "net/standin.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"

static const Address range_v4 = IPV4(29, 77, 0, 0);
static const Address range_v6 = IPV6(0x3ffe, 0x6d63, 0x7063, 0, 0, 0, 0, 0);

Address standin_address(int family, uint16_t number)
{
    Address address = family == AF_INET ? range_v4 : range_v6;

    address.s6_addr16[7] = htons(number);
    return address;
}

bool address_is_standin(const Address *address)
{
    return address_is_within(address, &range_v4, 112) || address_is_within(address, &range_v6, 112);
}

static Standin *find_number(const Standins *standins, uint16_t number)
{
    for (size_t i = 0; i < standins->count; i++)
        if (standins->items[i].number == number)
            return &standins->items[i];
    return NULL;
}

/* Numbers go round, so that a forgotten name's address does not lead to another name soon after. */
static uint16_t next_number(Standins *standins)
{
    do
        standins->last_number++;
    while (standins->last_number < STANDIN_FIRST || find_number(standins, standins->last_number));
    return standins->last_number;
}

static Standin *find_or_add(Standins *standins, const char *name)
{
    Standin *slot = standins->items;
    uint16_t number;

    for (size_t i = 0; i < standins->count; i++) {
        if (text_equal(standins->items[i].name, name))
            return &standins->items[i];
        if (standins->items[i].last_use < slot->last_use)
            slot = &standins->items[i];
    }
    number = next_number(standins);
    if (standins->count < STANDINS_MAX)
        slot = LIST_APPEND(standins);
    free(slot->name);
    *slot = (Standin){.name = xstrdup(name), .number = number};
    return slot;
}

Address standins_assign(Standins *standins, const Host *name, int family)
{
    Standin *standin = find_or_add(standins, name->text);

    standin->last_use = ++standins->uses;
    return standin_address(family, standin->number);
}

bool standins_find(Standins *standins, const Address *address, Host *ret)
{
    Standin *standin =
        address_is_standin(address) ? find_number(standins, ntohs(address->s6_addr16[7])) : NULL;

    if (!standin)
        return false;
    standin->last_use = ++standins->uses;
    return host_parse(standin->name, strlen(standin->name), ret);
}

void standins_clear(Standins *standins)
{
    for (size_t i = 0; i < standins->count; i++)
        free(standins->items[i].name);
    free(standins->items);
    *standins = (Standins){0};
}
