#include "base/process_stat.h"

#include <stdlib.h>
#include <string.h>

bool process_stat_parse(const char *text, ProcessStat *ret)
{
    /* A process chooses its own name, brackets and all. Only numbers follow the last one. */
    const char *at = strrchr(text, ')');

    if (!at || at[1] != ' ' || !at[2])
        return false;

    ProcessStat stat = {.state = at[2], .fields[STAT_PID] = strtoull(text, NULL, 10)};

    at += 3;
    for (int field = STAT_PARENT; field <= STAT_START; field++) {
        char *end = NULL;

        stat.fields[field] = strtoull(at, &end, 10);
        if (end == at)
            return false;
        at = end;
    }
    *ret = stat;
    return true;
}
