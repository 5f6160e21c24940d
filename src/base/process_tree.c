#include "base/process_tree.h"
#include "base/process_stat.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

enum {
    ATTEMPTS = 4,
    MAX_DEPTH = 1 << 16
};

bool process_kinship(int proc_fd, pid_t pid, Kinship *ret)
{
    ProcessStat stat;
    char text[512] = "";
    char path[32];

    text_format(path, sizeof path, "%d/stat", pid);

    AUTO_CLOSE int fd = openat(proc_fd, path, O_RDONLY | O_CLOEXEC);

    if (fd < 0 || read(fd, text, sizeof text - 1) <= 0 || !process_stat_parse(text, &stat))
        return false;
    *ret = (Kinship){stat.state, (pid_t)stat.fields[STAT_PARENT], (pid_t)stat.fields[STAT_GROUP],
                     (long)stat.fields[STAT_THREADS]};
    return true;
}

static int compare_pid(const void *pid, const void *entry)
{
    return *(const pid_t *)pid - ((const TreeEntry *)entry)->pid;
}

static const TreeEntry *find(const ProcessTree *tree, pid_t pid)
{
    return tree->count ? bsearch(&pid, tree->items, tree->count, sizeof(TreeEntry), compare_pid)
                       : NULL;
}

/* Returns false where a process on the way up has gone. Its children then have a new parent. */
static bool climb(const ProcessTree *tree, int proc_fd, pid_t pid, bool *ret_is_descendant)
{
    for (size_t steps = 0; steps < MAX_DEPTH; steps++) {
        Kinship kin;

        if (!process_kinship(proc_fd, pid, &kin))
            return false;

        const TreeEntry *parent = find(tree, kin.parent);

        pid = kin.parent;
        if (pid == tree->root || pid <= 1 || (parent && parent->inode)) {
            *ret_is_descendant = pid == tree->root || (parent && parent->is_descendant);
            return true;
        }
    }
    return false;
}

bool process_tree_refresh(ProcessTree *tree, int proc_fd)
{
    AUTO_CLOSE int fd = openat(proc_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSEDIR DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    ProcessTree fresh = {.root = tree->root};

    if (!listing)
        return false;
    take_fd(&fd);
    for (const struct dirent *file = NULL; (file = readdir(listing));) {
        TreeEntry entry = {.pid = (pid_t)strtol(file->d_name, NULL, 10)};
        const TreeEntry *known = find(tree, entry.pid);

        if (entry.pid <= 0)
            continue;
        if (known && known->inode == file->d_ino)
            entry = *known;
        for (int attempt = 0; !entry.inode && attempt < ATTEMPTS; attempt++)
            if (climb(&fresh, proc_fd, entry.pid, &entry.is_descendant))
                entry.inode = file->d_ino;
        *LIST_APPEND(&fresh) = entry;
    }
    process_tree_clear(tree);
    *tree = fresh;
    return true;
}

void process_tree_clear(ProcessTree *tree)
{
    free(tree->items);
    *tree = (ProcessTree){.root = tree->root};
}
