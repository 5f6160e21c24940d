#include "limits/watchdog/census.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/process_stat.h"
#include "base/text.h"
#include "limits/kernel_file.h"

enum {
    FLAG_FORKED_WITHOUT_EXEC = 0x40,
    ATTEMPTS = 4
};

ProcPath proc_path(pid_t pid, const char *file)
{
    ProcPath path;

    text_format(path.text, sizeof path.text, "%d/%s", pid, file);
    return path;
}

bool process_parse_stat(const char *text, Process *ret)
{
    uint64_t tick_us = 1000000 / (uint64_t)sysconf(_SC_CLK_TCK);
    ProcessStat stat;

    if (!process_stat_parse(text, &stat))
        return false;

    const uint64_t *fields = stat.fields;

    *ret = (Process){
        .pid = (pid_t)fields[STAT_PID],
        .parent = (pid_t)fields[STAT_PARENT],
        .start = fields[STAT_START],
        .state = stat.state,
        .is_busy = stat.state != 'S' && stat.state != 'Z',
        .never_executed = fields[STAT_FLAGS] & FLAG_FORKED_WITHOUT_EXEC,
        .threads = fields[STAT_THREADS],
        .user_us = fields[STAT_USER_TIME] * tick_us,
        .system_us = fields[STAT_SYSTEM_TIME] * tick_us,
        .reaped_us = (fields[STAT_REAPED_USER_TIME] + fields[STAT_REAPED_SYSTEM_TIME]) * tick_us,
        .faults = fields[STAT_MINOR_FAULTS],
        .reaped_faults = fields[STAT_REAPED_MINOR_FAULTS],
    };
    ret->live_thread = ret->pid;
    return true;
}

static DIR *open_listing(int proc_fd, const char *path)
{
    AUTO_CLOSE int fd = openat(proc_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *dir = fd < 0 ? NULL : fdopendir(fd);

    if (dir)
        take_fd(&fd);
    return dir;
}

static pid_t next_pid(DIR *dir)
{
    for (const struct dirent *entry = NULL; (entry = readdir(dir));)
        if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
            return (pid_t)strtol(entry->d_name, NULL, 10);
    return 0;
}

/* The newest, which is the least likely to exit before it is read. */
static pid_t find_live_thread(int proc_fd, pid_t pid)
{
    AUTO_CLOSEDIR DIR *threads = open_listing(proc_fd, proc_path(pid, "task").text);
    pid_t found = pid;

    for (pid_t thread = 0; threads && (thread = next_pid(threads));)
        found = thread;
    return found;
}

pid_t census_init(const SandboxView *view)
{
    return view->shares_proc ? view->init_pid : INIT_PID;
}

static void read_io(const SandboxView *view, const Process *before, Process *process)
{
    KernelFile file;

    if (process->pid == census_init(view) && view->init_io_fd >= 0
            ? kernel_file_reread(view->init_io_fd, &file)
            : kernel_file_read(view->proc_fd, proc_path(process->live_thread, "io").text, &file)) {
        process->io = (IoCounters){
            .read = kernel_file_field(&file, "read_bytes:"),
            .written = kernel_file_field(&file, "write_bytes:"),
            .cancelled = kernel_file_field(&file, "cancelled_write_bytes:"),
            .calls = kernel_file_field(&file, "syscr:") + kernel_file_field(&file, "syscw:"),
        };
        return;
    }
    process->io_is_hidden = true;
    if (before)
        process->io = before->io;
}

static void read_memory(int proc_fd, Process *process)
{
    KernelFile file;

    if (!kernel_file_read(proc_fd, proc_path(process->live_thread, "status").text, &file))
        return;
    process->anonymous = kernel_file_field(&file, "RssAnon:") * 1024;
    process->shared = kernel_file_field(&file, "RssShmem:") * 1024;
    process->swapped = kernel_file_field(&file, "VmSwap:") * 1024;
    process->page_tables = kernel_file_field(&file, "VmPTE:") * 1024;
}

static bool read_process(const SandboxView *view, const Census *previous, pid_t pid, Process *ret)
{
    int proc_fd = view->proc_fd;
    KernelFile file;

    if (!kernel_file_read(proc_fd, proc_path(pid, "stat").text, &file))
        return false;
    errno = ESRCH;
    if (!process_parse_stat(file.text, ret) || ret->state == 'X')
        return false;
    if (ret->state == 'Z' && ret->threads > 1)
        ret->live_thread = find_live_thread(proc_fd, pid);

    const Process *before = census_match(previous, ret);

    if (ret->parent == census_init(view))
        ret->parent = INIT_PID;
    if ((ret->state == 'T' || ret->state == 't') && before)
        ret->is_busy = before->is_busy;
    read_io(view, before, ret);
    if (pid != census_init(view)) {
        read_memory(proc_fd, ret);
        return true;
    }
    ret->threads = ret->faults = ret->io.calls = 0;
    ret->system_us = view->shares_proc ? ret->system_us + ret->user_us : 0;
    ret->user_us = 0;
    return true;
}

static bool list_processes(const SandboxView *view, ProcessTree *tree, Census *census)
{
    if (!view->shares_proc) {
        AUTO_CLOSEDIR DIR *listing = open_listing(view->proc_fd, ".");

        for (pid_t pid = 0; listing && (pid = next_pid(listing));)
            LIST_APPEND(census)->pid = pid;
        return listing;
    }
    tree->root = view->init_pid;
    if (!process_tree_refresh(tree, view->proc_fd))
        return false;
    for (size_t i = 0; i < tree->count; i++)
        if (tree->items[i].is_descendant || tree->items[i].pid == tree->root)
            LIST_APPEND(census)->pid = tree->items[i].pid;
    return true;
}

/* Lists first and reads second, so that whoever is missing from the list is already in the figures
 * of the parent that reaped it. `ret_is_whole` is false if a known process left in between. */
static bool take_once(const SandboxView *view, ProcessTree *tree, const Census *previous,
                      Census *census, bool *ret_is_whole)
{
    size_t kept = 0;

    if (!list_processes(view, tree, census))
        return false;
    *ret_is_whole = true;
    for (size_t i = 0; i < census->count; i++) {
        pid_t pid = census->items[i].pid;

        if (read_process(view, previous, pid, &census->items[kept]))
            kept++;
        else if (errno != ENOENT && errno != ESRCH)
            return false;
        else if (census_find(previous, pid))
            *ret_is_whole = false;
        else
            census->slipped++;
    }
    census->count = kept;
    return true;
}

bool census_take(const SandboxView *view, ProcessTree *tree, const Census *previous, Census *ret)
{
    Census census = {0};
    bool is_whole = false;

    for (int attempt = 0; attempt < ATTEMPTS && !is_whole; attempt++) {
        census_clear(&census);
        if (!take_once(view, tree, previous, &census, &is_whole)) {
            census_clear(&census);
            return false;
        }
    }
    *ret = census;
    return true;
}

static int compare_pid(const void *pid, const void *process)
{
    return *(const pid_t *)pid - ((const Process *)process)->pid;
}

const Process *census_find(const Census *census, pid_t pid)
{
    if (census->count == 0)
        return NULL;
    return bsearch(&pid, census->items, census->count, sizeof(Process), compare_pid);
}

const Process *census_match(const Census *census, const Process *process)
{
    const Process *found = census_find(census, process->pid);

    return found && found->start == process->start ? found : NULL;
}

uint64_t census_threads(const Census *census)
{
    uint64_t threads = 0;

    for (size_t i = 0; i < census->count; i++)
        threads += census->items[i].threads;
    return threads;
}

void census_clear(Census *census)
{
    free(census->items);
    *census = (Census){0};
}
