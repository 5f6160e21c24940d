#include "limits/watchdog/shared_memory.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/process.h"
#include "base/text.h"
#include "limits/kernel_file.h"

enum {
    DESCRIPTORS_PER_CALL = 16384,
    INODE_BYTES = 1024, /* About what the kernel keeps for an empty file. */
    SEGMENT_RSS_COLUMN = 14,
    SEGMENT_SWAP_COLUMN = 15
};

static const char *column(const char *line, int index)
{
    for (line += strspn(line, " "); index > 0; index--) {
        line += strcspn(line, " ");
        line += strspn(line, " ");
    }
    return line;
}

/* A grant can put one of the host's own folders in the private one's place. */
static uint64_t tmpfs_bytes(int fd, const char *host_path)
{
    struct statfs fs;
    struct stat ours;
    struct stat hosts;

    if (fd < 0 || fstatfs(fd, &fs) < 0 || fs.f_type != TMPFS_MAGIC || fstat(fd, &ours) < 0 ||
        (stat(host_path, &hosts) == 0 && hosts.st_dev == ours.st_dev))
        return 0;
    return (fs.f_blocks - fs.f_bfree) * (uint64_t)fs.f_bsize +
           (fs.f_files - fs.f_ffree) * INODE_BYTES;
}

static uint64_t segment_bytes(int table_fd)
{
    if (table_fd < 0 || lseek(table_fd, 0, SEEK_SET) < 0)
        return 0;

    AUTO_CLOSE int copy = fcntl(table_fd, F_DUPFD_CLOEXEC, 0);
    AUTO_FCLOSE FILE *table = copy < 0 ? NULL : fdopen(copy, "r");
    uint64_t bytes = 0;
    char line[512];

    if (!table)
        return 0;
    take_fd(&copy);
    while (fgets(line, sizeof line, table))
        bytes += strtoull(column(line, SEGMENT_RSS_COLUMN), NULL, 10) +
                 strtoull(column(line, SEGMENT_SWAP_COLUMN), NULL, 10);
    return bytes;
}

static dev_t inner_tmpfs_device(void)
{
    AUTO_CLOSE int fd = memfd_create("probe", MFD_CLOEXEC);
    struct stat status;

    return fd < 0 || fstat(fd, &status) < 0 ? 0 : status.st_dev;
}

static void add_file(SharedMemory *shared, const struct stat *status)
{
    if (status->st_dev == shared->device && status->st_blocks > 0)
        *LIST_APPEND(&shared->found) =
            (MemoryFile){status->st_ino, (uint64_t)status->st_blocks * 512};
}

/* Only memfds are followed: stat on another file could wait for a file server. */
static bool add_listed_files(SharedMemory *shared, int proc_fd, const Process *process,
                             size_t *tried)
{
    AUTO_CLOSE int fd = openat(proc_fd, proc_path(process->live_thread, "fd").text,
                               O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSEDIR DIR *dir = fd < 0 ? NULL : fdopendir(fd);

    if (!dir)
        return errno != EACCES;
    take_fd(&fd);
    for (const struct dirent *entry = NULL; (entry = readdir(dir)); ++*tried) {
        char target[sizeof "/memfd:"] = "";
        struct stat status;

        if (readlinkat(dirfd(dir), entry->d_name, target, sizeof target - 1) > 0 &&
            text_equal(target, "/memfd:") && fstatat(dirfd(dir), entry->d_name, &status, 0) == 0)
            add_file(shared, &status);
    }
    return true;
}

/* /proc closes a non-dumpable process's descriptors to all but root. The owner of its user
 * namespace may still borrow them. */
static void add_borrowed_files(SharedMemory *shared, int proc_fd, const Process *process,
                               HostPids *host_pids, size_t *tried)
{
    pid_t pid = host_pid_of(host_pids, process->pid);
    AUTO_CLOSE int pidfd = pid ? process_open(pid) : -1;
    KernelFile file;

    if (pidfd < 0 || !kernel_file_read(proc_fd, proc_path(process->pid, "status").text, &file))
        return;
    for (uint64_t number = kernel_file_field(&file, "FDSize:"); number-- > 0; ++*tried) {
        AUTO_CLOSE int fd = (int)syscall(SYS_pidfd_getfd, pidfd, (int)number, 0);
        struct stat status;

        if (fd >= 0 && fcntl(fd, F_GET_SEALS) >= 0 && fstat(fd, &status) == 0)
            add_file(shared, &status);
    }
}

static int compare_inodes(const void *a, const void *b)
{
    ino_t first = ((const MemoryFile *)a)->inode;
    ino_t second = ((const MemoryFile *)b)->inode;

    return (first > second) - (first < second);
}

static void search_descriptors(SharedMemory *shared, int proc_fd, const Census *census,
                               HostPids *host_pids)
{
    size_t tried = 0;

    for (size_t i = 0; i < census->count; i++) {
        const Process *process = &census->items[i];

        /* Init and the dead have no memory to their name. */
        if (process->pid < shared->resume_at || !process->page_tables)
            continue;
        if (tried >= DESCRIPTORS_PER_CALL) {
            shared->resume_at = process->pid;
            return;
        }
        if (!add_listed_files(shared, proc_fd, process, &tried))
            add_borrowed_files(shared, proc_fd, process, host_pids, &tried);
    }
    if (shared->found.count)
        qsort(shared->found.items, shared->found.count, sizeof(MemoryFile), compare_inodes);
    free(shared->memfds.items);
    shared->memfds = shared->found;
    shared->found = (MemoryFiles){0};
    shared->resume_at = 0;
}

void shared_memory_count(SharedMemory *shared, const SandboxView *view, const Census *census,
                         HostPids *host_pids)
{
    const MemoryFiles *memfds = &shared->memfds;

    if (!shared->device)
        shared->device = inner_tmpfs_device();
    search_descriptors(shared, view->proc_fd, census, host_pids);
    shared->bytes = tmpfs_bytes(view->tmp_fd, "/tmp") + tmpfs_bytes(view->shm_fd, "/dev/shm") +
                    segment_bytes(view->sysv_shm_fd);
    for (size_t i = 0; i < memfds->count; i++)
        if (i == 0 || memfds->items[i].inode != memfds->items[i - 1].inode)
            shared->bytes += memfds->items[i].bytes;
}

/* `line` heads a mapping in smaps: range, rights, offset, device, inode and name. */
static bool is_uncounted(const SharedMemory *shared, const SandboxView *view, const char *line)
{
    char *end = NULL;
    unsigned major_number = (unsigned)strtoul(column(line, 3), &end, 16);
    MemoryFile key = {.inode = strtoull(column(line, 4), NULL, 10)};

    if (*end != ':' ||
        makedev(major_number, (unsigned)strtoul(end + 1, NULL, 16)) != shared->device)
        return false;
    if (text_starts_with(column(line, 5), "/SYSV"))
        return view->sysv_shm_fd < 0;
    return !shared->memfds.count ||
           !bsearch(&key, shared->memfds.items, shared->memfds.count, sizeof key, compare_inodes);
}

uint64_t shared_memory_mapped(const SharedMemory *shared, const SandboxView *view,
                              const Process *process)
{
    AUTO_FCLOSE FILE *maps =
        kernel_stream(view->proc_fd, proc_path(process->live_thread, "smaps").text);
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    uint64_t bytes = 0;
    bool counts = false;

    if (!maps)
        return errno == EACCES ? process->shared : 0;
    while (getline(&line, &capacity, maps) > 0) {
        if (line[0] < 'A' || line[0] > 'Z')
            counts = is_uncounted(shared, view, line);
        else if (counts && text_starts_with(line, "Pss:"))
            bytes += strtoull(column(line, 1), NULL, 10) * 1024;
    }
    return bytes;
}

void shared_memory_clear(SharedMemory *shared)
{
    free(shared->memfds.items);
    free(shared->found.items);
    *shared = (SharedMemory){0};
}
