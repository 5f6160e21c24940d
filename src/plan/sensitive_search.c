/* Searching a grant for the names in sensitive.c, and for repositories. */
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/resolve.h"
#include "plan/sensitive.h"
#include "plan/system.h"

/* Huge, and filled by package managers rather than by the user. */
static const char *const NOT_SEARCHED[] = {
    ".cache", ".npm", ".venv", "__pycache__", "node_modules", "site-packages", NULL,
};

/* The same in a submodule's own folder. */
static const char *const GIT_DATA[] = {
    "annex", "hooks", "info", "lfs", "logs", "objects", "refs", "rr-cache", NULL,
};

typedef enum {
    FOLDER_PLAIN,
    FOLDER_NEST,   /* At or below .git/modules or .git/worktrees. */
    FOLDER_NESTED, /* A repository there. Or it only poses as one, to shield those below it. */
} FolderKind;

typedef struct {
    char *path;
    unsigned depth;
    FolderKind kind;
} Folder;

typedef struct {
    Folder *items; /* A queue: the shallow ones go first, so a flood below cannot push them out. */
    size_t count;
    size_t entries, finds;
    bool is_complete;
    StrList apart;
    Sensitive *found;
} Search;

static void enqueue(Search *search, const char *path, unsigned depth, FolderKind kind)
{
    if (search->count == SEARCH_FOLDERS)
        search->is_complete = false;
    else if (!system_is_kernel_tree(path))
        *LIST_APPEND(search) = (Folder){xstrdup(path), depth, kind};
}

static bool count_find(Search *search)
{
    if (++search->finds > SEARCH_FINDS)
        search->is_complete = false;
    return search->finds <= SEARCH_FINDS;
}

/* Its type, or 0 where it is absent or the folder is locked. */
static mode_t type_of(Search *search, const char *folder, const char *name)
{
    AUTO_FREE char *path = path_join(folder, name);
    struct stat status;

    if (lstat(path, &status) == 0)
        return status.st_mode & S_IFMT;
    if (errno != ENOENT && errno != ENOTDIR)
        strlist_add(&search->found->locked, folder);
    return 0;
}

/* Not by HEAD, which a server can delete in one run and write again in the next. */
static bool is_repository(Search *search, const char *folder)
{
    mode_t config = type_of(search, folder, "config");

    return (config && config != S_IFDIR) || type_of(search, folder, "commondir");
}

static void note_settings(Search *search, const char *folder)
{
    AUTO_FREE char *parent = path_parent(folder);

    if (!count_find(search))
        return;
    sensitive_note_runnable(search->found, folder, "config", true);
    sensitive_note_runnable(search->found, folder, "hooks", true);
    /* It redirects both of the above, which is right only for a worktree. */
    if (sensitive_note_runnable(search->found, folder, "commondir", true) &&
        !text_equal(path_name(parent), "worktrees"))
        strlist_take(&search->found->redirects, path_join(folder, "commondir"));
    sensitive_note_runnable(search->found, folder, "config.worktree", false);
}

/* `folder` is a repository's own, as .git is. */
static void note_repository(Search *search, const char *folder)
{
    static const char *const nests[] = {"modules", "worktrees"};

    note_settings(search, folder);
    for (size_t i = 0; i < ARRAY_LEN(nests); i++) {
        AUTO_FREE char *path = path_join(folder, nests[i]);

        if (type_of(search, folder, nests[i]) == S_IFDIR)
            enqueue(search, path, 0, FOLDER_NEST);
    }
}

/* A .git file can name a folder of any name. One in a .git folder is found from there. */
static void follow_git_file(Search *search, const char *folder, const char *path)
{
    static const char key[] = "gitdir: ";
    AUTO_CLOSE int fd = open_no_links(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
    AUTO_RESOLVED Resolved target = {0};
    char text[sizeof key + PATH_MAX] = "";
    Error ignored;

    if (fd < 0 && errno == EACCES)
        strlist_add(&search->found->locked, folder);
    if (fd < 0 || read(fd, text, sizeof text - 1) < 0 || !text_starts_with(text, key))
        return;
    text[strcspn(text, "\r\n")] = '\0';

    AUTO_FREE char *named = path_absolute(folder, text + strlen(key));
    AUTO_FREE char *locked = NULL;

    if (resolve_past_lock(&(Territory){0}, named, &target, &locked, &ignored) < 0)
        return;
    if (locked)
        strlist_add(&search->found->locked, locked);
    else if (!strstr(target.real, "/.git/") && is_repository(search, target.real))
        note_repository(search, target.real);
}

static unsigned char entry_type(DIR *dir, const struct dirent *entry)
{
    struct stat status;

    if (entry->d_type != DT_UNKNOWN)
        return entry->d_type;
    if (fstatat(dirfd(dir), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return DT_DIR; /* Opening it then tells why. */
    return IFTODT(status.st_mode);
}

static void note_in_nest(Search *search, const Folder *folder, const char *name)
{
    AUTO_FREE char *path = path_join(folder->path, name);

    if (is_repository(search, path)) {
        note_settings(search, path);
        enqueue(search, path, 0, FOLDER_NESTED);
    } else if (folder->kind == FOLDER_NEST || !text_is_one_of(name, GIT_DATA)) {
        enqueue(search, path, 0, FOLDER_NEST);
    }
}

static void note_entry(Search *search, const Folder *folder, const char *name, unsigned char type)
{
    bool is_git_file = text_equal(name, ".git") && type != DT_DIR;
    StrList *list = NULL;

    if (sensitive_is_credential(name))
        list = &search->found->credentials;
    else if (sensitive_is_runnable(name) || is_git_file)
        list = &search->found->runnable;
    else if (type == DT_SOCK && sensitive_is_engine_socket(name))
        list = &search->found->sockets;
    else if (type != DT_DIR || text_is_one_of(name, NOT_SEARCHED))
        return;
    if (list && !count_find(search))
        return;

    AUTO_FREE char *path = path_join(folder->path, name);

    if (list)
        strlist_add(list, path);
    if (is_git_file && type == DT_REG)
        follow_git_file(search, folder->path, path);
    /* A protected folder can still be read, so it is searched for credentials like any other. */
    if (type != DT_DIR || list == &search->found->credentials)
        return;
    if (text_ends_with(name, ".git"))
        note_repository(search, path);
    else if (folder->depth < SEARCH_DEPTH && !strlist_has(&search->apart, path))
        enqueue(search, path, folder->depth + 1, FOLDER_PLAIN);
}

/* Whether the folder may list for the server later. That of a dead FUSE daemon, say, will not. */
static bool is_passing_failure(int code)
{
    return code != 0 && code != ENOENT && code != ENOTDIR && code != ELOOP && code != EPERM &&
           code != ENOTCONN;
}

static void note_failure(Search *search, const char *folder)
{
    if (errno == EACCES) {
        strlist_add(&search->found->locked, folder);
    } else if (is_passing_failure(errno)) {
        error_fill_errno(&search->found->failure, "cannot list %s", folder);
        search->is_complete = false;
    }
}

static bool is_proc(int fd)
{
    struct statfs system;

    return fstatfs(fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

static void search_folder(Search *search, Folder folder)
{
    AUTO_CLOSE int fd = open_no_links(AT_FDCWD, folder.path, O_RDONLY | O_DIRECTORY, 0);
    AUTO_CLOSEDIR DIR *dir = fd < 0 ? NULL : fdopendir(fd);

    if (!dir) {
        note_failure(search, folder.path);
        return;
    }
    if (is_proc(take_fd(&fd))) {
        strlist_add(&search->found->processes, folder.path);
        return;
    }
    for (;;) {
        errno = 0;

        const struct dirent *entry = readdir(dir);

        if (!entry) {
            note_failure(search, folder.path);
            return;
        }
        if (++search->entries > SEARCH_ENTRIES || search->finds > SEARCH_FINDS) {
            search->is_complete = false;
            return;
        }
        if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
            continue;
        if (folder.kind == FOLDER_PLAIN)
            note_entry(search, &folder, entry->d_name, entry_type(dir, entry));
        else if (entry_type(dir, entry) == DT_DIR)
            note_in_nest(search, &folder, entry->d_name);
    }
}

bool sensitive_search(const char *folder, const StrList *apart, Sensitive *found)
{
    Search search = {.is_complete = true, .found = found};
    AUTO_FREE char *git = path_join(folder, ".git");

    found->failure.code = 0;
    for (size_t i = 0; i < apart->count; i++)
        if (path_is_within(apart->items[i], folder))
            strlist_add(&search.apart, apart->items[i]);

    /* By name as well, so that the top level holds whatever else the folder is filled with. */
    sensitive_add_names(folder, found);
    if (type_of(&search, folder, ".git") == S_IFDIR)
        note_repository(&search, git);
    else
        sensitive_note_runnable(found, folder, ".git", true);

    if (text_ends_with(folder, ".git"))
        note_repository(&search, folder);
    else
        enqueue(&search, folder, 0, FOLDER_PLAIN);
    for (size_t i = 0; i < search.count; i++) {
        search_folder(&search, search.items[i]);
        free(search.items[i].path);
    }
    free(search.items);
    strlist_clear(&search.apart);
    return search.is_complete;
}
