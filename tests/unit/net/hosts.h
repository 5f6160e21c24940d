#pragma once

#include "unit.h"

#include "net/host.h"

static inline Host host(const char *text)
{
    Host parsed = {0};

    assert_true(host_parse(text, strlen(text), &parsed));
    return parsed;
}
