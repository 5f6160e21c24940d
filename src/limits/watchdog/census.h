/* Every process of a sandbox at one moment, read from /proc. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/process_tree.h"
#include "limits/sandbox_view.h"

enum {
    INIT_PID = 1
};

typedef struct {
    uint64_t read, written, cancelled; /* Bytes of disk traffic, buffered writes included. */
    uint64_t calls;                    /* Reads and writes of any kind. */
} IoCounters;

/* "Reaped" figures and `io` include the children that the process has waited for. */
typedef struct {
    pid_t pid, parent;
    pid_t live_thread; /* /proc shows no memory under a main thread that has exited. */
    uint64_t start;    /* Tells two owners of one pid apart. */
    char state;
    bool is_busy;        /* Not asleep or dead. A stopped process keeps what it was before. */
    bool never_executed; /* Forked, and so may share its parent's pages. */
    uint64_t threads;
    uint64_t user_us, system_us, reaped_us;
    uint64_t faults, reaped_faults;
    IoCounters io;
    bool io_is_hidden; /* Non-dumpable or dead. `io` then is the last that was seen. */
    uint64_t anonymous, shared, swapped, page_tables; /* Bytes. */
} Process;

/* Sorted by pid. Init is in it with the figures of the orphans that it reaped, and with the
 * processor time that it spends on mediating. As a parent it is always INIT_PID. */
typedef struct {
    Process *items;
    size_t count;
    size_t slipped; /* Processes that were listed, and gone a moment later. */
} Census;

/* Returns false and errno if /proc cannot be read. The caller keeps `tree`, zeroed at first, from
 * one census to the next. */
bool census_take(const SandboxView *view, ProcessTree *tree, const Census *previous, Census *ret);

/* Init's number in the view's /proc. */
pid_t census_init(const SandboxView *view);

const Process *census_find(const Census *census, pid_t pid);

/* The same process in another census, or NULL. */
const Process *census_match(const Census *census, const Process *process);

uint64_t census_threads(const Census *census);
void census_clear(Census *census);

/* Reads /proc/PID/stat's text. */
bool process_parse_stat(const char *text, Process *ret);

typedef struct {
    char text[64];
} ProcPath;

ProcPath proc_path(pid_t pid, const char *file);
