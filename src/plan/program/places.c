#include "plan/program/places.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/system.h"

enum {
    MAX_ENTRIES = 20000
};

/* These tables hold shell patterns, separated by spaces. Case does not matter. */
static const char PRIVATE_ANYWHERE[] =
    ".ssh .gnupg .aws .azure .kube .docker .password-store .netrc .git-credentials .pki .mozilla";
static const char PRIVATE_IN_HOME[] = ".config/gcloud .config/gh .local/share/keyrings";
static const char PRIVATE_ON_HOST[] = "/proc /sys";

static const char SHARED_ON_HOST[] =
    "/boot /data /dev /dev/* /etc /etc/* /export /home /home/* /media /media/* /media/*/* /mnt "
    "/mnt/* "
    "/mnt/?/Users /mnt/?/Users/* /nix /opt /opt/bin /opt/lib /root /run /run/* /run/user/* "
    "/run/media/* /run/media/*/* /snap /srv /tmp /var /var/* /var/home/* /scratch /workspaces";
static const char SHARED_IN_HOME[] =
    ".local .local/bin .local/lib .local/lib64 .local/libexec .local/opt .local/share .local/state "
    ".config .cache .var .var/app .cargo .cargo/bin go go/bin go/src bin lib opt share snap tmp "
    "temp "
    "Desktop Documents Downloads Music Pictures Public Templates Videos Dropbox Nextcloud OneDrive "
    "Applications";
/* Each of these is one project for some people, and the folder of all projects for others. */
static const char COLLECTIONS_IN_HOME[] =
    "apps code dev Developer development git github projects repos repositories source sources src "
    "work workspace workspaces Documents/code Documents/GitHub Documents/projects";
static const char SETTINGS_IN_HOME[] = ".* .config/* .var/app/*";

static bool matches(const char *text, const char *patterns, int flags)
{
    while (*patterns) {
        size_t length = strcspn(patterns, " ");
        AUTO_FREE char *pattern = xstrndup(patterns, length);

        if (fnmatch(pattern, text, flags | FNM_PATHNAME | FNM_CASEFOLD) == 0)
            return true;
        patterns += length + (patterns[length] == ' ');
    }
    return false;
}

static bool matches_in_home(const ProgramQuery *query, const char *real, const char *patterns,
                            int flags)
{
    const char *rest = path_below(real, query->home);

    return rest && matches(rest, patterns, flags);
}

bool place_is_distribution(const char *real)
{
    return system_covers(real) && !path_is_within(real, "/usr/local");
}

bool place_is_private(const ProgramQuery *query, const char *real)
{
    const char *store = query->territory->store;
    const char *in_store = store ? path_below(real, store) : NULL;

    for (const char *slash = real; slash; slash = strchr(slash + 1, '/'))
        if (slash[1] == '.' && matches(slash + 1, PRIVATE_ANYWHERE, FNM_LEADING_DIR))
            return true;
    return (in_store && path_is_within(in_store, "servers")) ||
           matches(real, PRIVATE_ON_HOST, FNM_LEADING_DIR) ||
           matches_in_home(query, real, PRIVATE_IN_HOME, FNM_LEADING_DIR);
}

static bool holds_projects(const char *folder)
{
    AUTO_STRLIST StrList children = {0};

    place_list(folder, "[!.]*", DT_DIR, &children);
    for (size_t i = 0; i < children.count; i++)
        if (place_has(children.items[i], ".git") || place_has(children.items[i], "package.json") ||
            place_has(children.items[i], "pyproject.toml"))
            return true;
    return false;
}

bool place_is_shared(const ProgramQuery *query, const char *real)
{
    struct stat status;

    if (path_is_within(query->home, real) || matches(real, SHARED_ON_HOST, 0) ||
        matches_in_home(query, real, SHARED_IN_HOME, 0))
        return true;
    if (matches_in_home(query, real, COLLECTIONS_IN_HOME, 0) && holds_projects(real))
        return true;
    /* The sticky bit marks a folder that many users put things in. */
    return stat(real, &status) < 0 || (status.st_mode & S_ISVTX);
}

bool place_is_broad(const ProgramQuery *query, const char *real)
{
    return matches_in_home(query, real, SETTINGS_IN_HOME, 0) || place_is_shared(query, real);
}

bool place_go_up(char **folder)
{
    if (text_equal(*folder, "/"))
        return false;

    char *parent = path_parent(*folder);

    free(*folder);
    *folder = parent;
    return true;
}

bool place_has(const char *folder, const char *name)
{
    AUTO_FREE char *path = path_join(folder, name);

    return access(path, F_OK) == 0;
}

char *place_find_marker(const ProgramQuery *query, const char *start, const char *const *markers)
{
    AUTO_FREE char *folder = xstrdup(start);

    for (; !place_is_broad(query, folder); place_go_up(&folder))
        for (const char *const *marker = markers; *marker; marker++)
            if (place_has(folder, *marker))
                return path_join(folder, *marker);
    return NULL;
}

static bool has_type(DIR *dir, const struct dirent *entry, unsigned char type)
{
    struct stat status;

    if (type == DT_UNKNOWN || entry->d_type != DT_UNKNOWN)
        return type == DT_UNKNOWN || entry->d_type == type;
    return fstatat(dirfd(dir), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           IFTODT(status.st_mode) == type;
}

static int compare_versions(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

void place_list(const char *folder, const char *pattern, unsigned char type, StrList *paths)
{
    AUTO_CLOSEDIR DIR *dir = opendir(folder);
    size_t first = paths->count;

    for (int seen = 0; dir && seen < MAX_ENTRIES; seen++) {
        const struct dirent *entry = readdir(dir);

        if (!entry)
            break;
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, "..") &&
            has_type(dir, entry, type) && fnmatch(pattern, entry->d_name, 0) == 0)
            strlist_take(paths, path_join(folder, entry->d_name));
    }
    if (paths->count > first)
        qsort(paths->items + first, paths->count - first, sizeof(char *), compare_versions);
}

int place_open_file(const Resolved *file)
{
    struct stat status;

    if (!S_ISREG(file->status.st_mode))
        return -1;

    AUTO_CLOSE int fd = open_no_links(AT_FDCWD, file->real, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);

    if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) ||
        status.st_dev != file->status.st_dev || status.st_ino != file->status.st_ino)
        return -1;
    return take_fd(&fd);
}

char *place_from_variable(const ProgramQuery *query, const char *variable, const char *fallback)
{
    const char *value = getenv(variable);

    return value && value[0] == '/' ? path_tidy(value) : path_join(query->home, fallback);
}
