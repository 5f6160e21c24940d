#include "packages/tree.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/remove.h"
#include "base/text.h"

enum {
    MAX_DEPTH = 128,
    MAX_ENTRIES = 1 << 22,
    MAX_SOURCE_FILES = 20000,
    MIN_SOUGHT_SECRET = 12, /* A shorter one could be in a package by chance. */
};

static int check_for_secrets(int parent, const char *name, size_t size, const StrList *secrets,
                             Error *err)
{
    AUTO_CLOSE int fd = open_no_links(parent, name, O_RDONLY | O_NONBLOCK, 0);
    void *bytes = fd < 0 ? MAP_FAILED : mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    bool found = false;

    if (bytes == MAP_FAILED)
        return error_errno(err, "cannot read %s", name);
    for (size_t i = 0; i < secrets->count && !found; i++) {
        size_t length = strlen(secrets->items[i]);

        found = length >= MIN_SOUGHT_SECRET && memmem(bytes, size, secrets->items[i], length);
    }
    (void)munmap(bytes, size);
    if (!found)
        return 0;
    error_fill(err, EPERM, "the downloaded file %s holds one of your registry credentials", name);
    return error_mend(err, "do not use this package until you know why");
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DEPTH.
static int seal_entry(int parent, const char *name, const StrList *secrets, unsigned depth,
                      uint64_t *bytes, Error *err)
{
    AUTO_STRLIST StrList names = {0};
    AUTO_CLOSE int fd = -1;
    struct stat status;

    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return error_errno(err, "cannot look at %s", name);
    *bytes += (uint64_t)status.st_blocks * S_BLKSIZE;
    if (S_ISLNK(status.st_mode))
        return 0;
    if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
        return remove_tree(parent, name, err);

    mode_t mode = S_ISDIR(status.st_mode) || status.st_mode & S_IXUSR ? 0755 : 0644;

    /* Its sandbox has ended, so nothing can put a link in its place meanwhile. */
    if ((status.st_mode & ALLPERMS) != mode && fchmodat(parent, name, mode, 0) < 0)
        return error_errno(err, "cannot set the mode of %s", name);
    if (S_ISREG(status.st_mode))
        return secrets->count && status.st_size
                   ? check_for_secrets(parent, name, (size_t)status.st_size, secrets, err)
                   : 0;
    if (depth == MAX_DEPTH)
        return error_set(err, ELOOP, "its folders are nested more than %d deep", MAX_DEPTH);
    if ((fd = open_no_links(parent, name, O_RDONLY | O_DIRECTORY, 0)) < 0)
        return error_errno(err, "cannot enter %s", name);
    if (dir_list(fd, ".", MAX_ENTRIES, &names, err) < 0)
        return -1;
    for (size_t i = 0; i < names.count; i++)
        if (seal_entry(fd, names.items[i], secrets, depth + 1, bytes, err) < 0)
            return -1;
    return 0;
}

int tree_seal(int parent_fd, const char *name, const StrList *secrets, uint64_t *ret_bytes,
              Error *err)
{
    uint64_t bytes = 0;

    if (seal_entry(parent_fd, name, secrets, 0, &bytes, err) < 0)
        return -1;
    *ret_bytes = bytes;
    return 0;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DEPTH.
static uint64_t fingerprint(int parent, const char *name, unsigned depth, size_t *left)
{
    static const char *const made[] = {"node_modules", "__pycache__", "venv", NULL};
    AUTO_STRLIST StrList names = {0};
    struct stat status;
    Error ignored;

    if (!*left || fstatat(parent, name, &status, depth ? AT_SYMLINK_NOFOLLOW : 0) < 0)
        return 0;
    --*left;

    uint64_t hash = text_hash(TEXT_HASH_START, name, strlen(name));

    if (!S_ISDIR(status.st_mode))
        return text_hash(hash, &status.st_mtim, sizeof status.st_mtim) + (uint64_t)status.st_size;

    AUTO_CLOSE int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd >= 0 && depth < MAX_DEPTH)
        (void)dir_list(fd, ".", MAX_SOURCE_FILES, &names, &ignored);
    for (size_t i = 0; i < names.count; i++)
        if (names.items[i][0] != '.' && !text_is_one_of(names.items[i], made))
            hash = hash * 31 + fingerprint(fd, names.items[i], depth + 1, left);
    return hash;
}

uint64_t tree_fingerprint(const char *path)
{
    size_t left = MAX_SOURCE_FILES;

    return fingerprint(AT_FDCWD, path, 0, &left);
}
