/* The text of /proc/PID/stat. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Numbered as in proc(5). */
enum {
    STAT_PID = 1,
    STAT_PARENT = 4,
    STAT_GROUP = 5,
    STAT_FLAGS = 9,
    STAT_MINOR_FAULTS = 10,
    STAT_REAPED_MINOR_FAULTS = 11,
    STAT_USER_TIME = 14,
    STAT_SYSTEM_TIME = 15,
    STAT_REAPED_USER_TIME = 16,
    STAT_REAPED_SYSTEM_TIME = 17,
    STAT_THREADS = 20,
    STAT_START = 22
};

typedef struct {
    char state;
    uint64_t fields[STAT_START + 1];
} ProcessStat;

bool process_stat_parse(const char *text, ProcessStat *ret);
