#include "limits/watchdog/host_pids.h"

#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "limits/kernel_file.h"
#include "limits/watchdog/census.h"

static ino_t namespace_of(int proc_fd, pid_t pid)
{
    struct stat status;

    return fstatat(proc_fd, proc_path(pid, "ns/pid").text, &status, 0) < 0 ? 0 : status.st_ino;
}

static pid_t innermost_pid(int proc_fd, pid_t pid)
{
    KernelFile status;

    if (!kernel_file_read(proc_fd, proc_path(pid, "status").text, &status))
        return 0;

    char *line = strstr(status.text, "\nNSpid:\t");

    if (!line)
        return 0;
    *strchrnul(++line, '\n') = '\0';
    return (pid_t)strtol(strrchr(line, '\t'), NULL, 10);
}

static void fill(HostPids *pids)
{
    AUTO_CLOSEDIR DIR *proc = opendir("/proc");
    ino_t sandbox = proc ? namespace_of(dirfd(proc), pids->init_pid) : 0;

    pids->is_filled = true;
    for (const struct dirent *entry = NULL; sandbox && (entry = readdir(proc));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

        if (pid > 0 && namespace_of(dirfd(proc), pid) == sandbox) {
            __typeof__(pids->items) pair = LIST_APPEND(pids);

            pair->inside = innermost_pid(dirfd(proc), pid);
            pair->outside = pid;
        }
    }
}

pid_t host_pid_of(HostPids *pids, pid_t inside)
{
    if (pids->are_the_same)
        return inside;
    if (!pids->is_filled)
        fill(pids);
    for (size_t i = 0; i < pids->count; i++)
        if (pids->items[i].inside == inside)
            return pids->items[i].outside;
    return 0;
}

void host_pids_clear(HostPids *pids)
{
    free(pids->items);
    *pids = (HostPids){.init_pid = pids->init_pid, .are_the_same = pids->are_the_same};
}
