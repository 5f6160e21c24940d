/* Memory that belongs to no one process, and stays when it is not mapped: files in /tmp and
 * /dev/shm, memfds and System V segments. Each object is counted once. */
#pragma once

#include "limits/sandbox_view.h"
#include "limits/watchdog/census.h"
#include "limits/watchdog/host_pids.h"

typedef struct {
    ino_t inode;
    uint64_t bytes;
} MemoryFile;

typedef struct {
    MemoryFile *items;
    size_t count;
} MemoryFiles;

typedef struct {
    uint64_t bytes;
    dev_t device;       /* Of the kernel's inner tmpfs, which holds all but the named files. */
    MemoryFiles memfds; /* Those that were open in the last whole search, sorted. */
    MemoryFiles found;  /* By the search that is under way. */
    pid_t resume_at;    /* Where that search goes on, or 0 if there is none. */
} SharedMemory;

/* A tree with very many descriptors is searched over several calls, so that none takes long. */
void shared_memory_count(SharedMemory *shared, const SandboxView *view, const Census *census,
                         HostPids *host_pids);

/* The process's share of what only mappings keep alive, which the count above cannot find. */
uint64_t shared_memory_mapped(const SharedMemory *shared, const SandboxView *view,
                              const Process *process);

void shared_memory_clear(SharedMemory *shared);
