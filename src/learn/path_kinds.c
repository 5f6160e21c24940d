#include "learn/path_kinds.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "learn/record.h"
#include "plan/system.h"

enum {
    LISTED_MAX = 10000, /* In a folder and all below it. */
};

static const char *const SYSTEM_NOISE[] = {
    "/etc", "/run", "/var/run", "/var/cache", "/var/db", "/var/lib/dbus", "/var/lib/sss", NULL,
};

static const char *const HOME_NOISE[] = {
    ".cache",
    ".config/fontconfig",
    ".config/user-dirs.dirs",
    ".fontconfig",
    ".fonts",
    ".local/lib",
    ".local/share/fonts",
    ".node_libraries",
    ".node_modules",
    ".npm",
    ".terminfo",
    NULL,
};

/* Looked for in each folder above a program, or above where it runs. */
static const char *const SOUGHT_UPWARDS[] = {
    ".browserslistrc", ".editorconfig", ".git",          ".nvmrc",       ".python-version",
    ".tool-versions",  ".venv",         "HEAD",          "node_modules", "package.json",
    "pyproject.toml",  "pyvenv.cfg",    "tsconfig.json", "uv.toml",      NULL,
};

static const char *const SECRET_NAMES[] = {
    ".env",      ".env.*",    "*.env",        "*.pem",        "*.key",      "*.p12",
    "*.pfx",     "*.kdbx",    "*.gpg",        "*.jks",        "*.keystore", "*.ovpn",
    "*.tfstate", "*.tfvars",  ".npmrc",       "id_rsa*",      "id_ecdsa*",  "id_ed25519*",
    "id_dsa*",   "*_history", "*credential*", "*secret*",     "*passw*",    "*token",
    "*token.*",  "*tokens.*", "*wallet*",     "*kubeconfig*", NULL,
};

/* Large, and full of harmless files with alarming names. */
static const char *const MADE_BY_TOOLS[] = {".git", ".venv", "__pycache__", "node_modules", NULL};

static const char *const SYSTEM_PLACES[] = {
    "/boot",    "/etc",      "/run",       "/var/backups", "/var/lib",
    "/var/log", "/var/mail", "/var/spool", NULL,
};

static bool is_within_any(const char *path, const char *start, const char *const *places)
{
    for (; *places; places++) {
        AUTO_FREE char *place = path_absolute(start, *places);

        if (path_is_within(path, place))
            return true;
    }
    return false;
}

static bool is_on_search_path(const char *search_path, const char *folder)
{
    AUTO_STRLIST StrList folders = {0};

    strlist_split(&folders, search_path ?: "", ":");
    return strlist_has(&folders, folder);
}

static bool is_above_sight(const Plan *plan, const char *folder)
{
    for (size_t i = 0; i < plan->mounts.count; i++) {
        const Mount *mount = &plan->mounts.items[i];
        const char *below = path_below(mount->target, folder);

        if (below && (*below || mount->role == ROLE_STATE) && mount->role != ROLE_GRANT)
            return true;
    }
    return path_is_within(plan->cwd, folder);
}

static bool is_sought_upwards(const Plan *plan, const char *path)
{
    AUTO_FREE char *start = xstrdup(path);

    for (char *slash; (slash = strrchr(start, '/'));) {
        *slash = '\0';
        if (text_is_one_of(slash + 1, SOUGHT_UPWARDS) && is_above_sight(plan, *start ? start : "/"))
            return true;
    }
    return false;
}

bool path_is_noise(const Plan *plan, const char *path, unsigned uses)
{
    AUTO_FREE char *folder = path_parent(path);
    const char *in_home = path_below(path, plan->home);
    bool only_looks = !(uses & (USE_READ | USE_WRITE | USE_SOCKET));

    if (uses & USE_SOCKET)
        return text_equal(path_name(folder), "nscd") || text_equal(path_name(folder), "userdb");
    if (is_within_any(path, plan->home, HOME_NOISE))
        return true;
    if (only_looks && (path_name(path)[0] == '.' || (in_home && in_home[0] == '.') ||
                       is_on_search_path(getenv("PATH"), path)))
        return true;
    return !(uses & USE_WRITE) &&
           (is_within_any(path, "/", SYSTEM_NOISE) || is_sought_upwards(plan, path));
}

/* Compares with the place as it is spelled, and as it really is. */
static bool overlaps(const char *path, const char *place, bool or_holds)
{
    AUTO_FREE char *real = place ? realpath(place, NULL) : NULL;

    if (!place)
        return false;
    if (or_holds)
        return path_is_within(place, path) || (real && path_is_within(real, path));
    return path_is_within(path, place) || (real && path_is_within(path, real));
}

const char *path_bar(const Plan *plan, const char *path)
{
    const Policy *policy = plan->policy;

    if (overlaps(path, policy->home, true))
        return "it holds all of your home folder";
    if (system_covers(path) || system_is_kernel_tree(path))
        return "it is part of the system";
    if (overlaps(path, policy->store, false) || overlaps(path, policy->default_store, false) ||
        overlaps(path, policy->config_folder, false) || overlaps(path, policy->config_file, false))
        return "it is mcpcage's own";
    for (size_t i = 0; i < policy->filesystem.hide.count; i++)
        if (overlaps(path, policy->filesystem.hide.items[i].source, false))
            return "filesystem.hide names it";
    return NULL;
}

static bool is_secret_name(const char *name)
{
    for (const char *const *pattern = SECRET_NAMES; *pattern; pattern++)
        if (fnmatch(*pattern, name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static bool has_secret_name(const StrList *names)
{
    for (size_t i = 0; i < names->count; i++)
        if (is_secret_name(names->items[i]))
            return true;
    return false;
}

/* A grant shows all that is below a folder, however little of it the server asked for. */
static const char *doubt_by_content(const char *path)
{
    AUTO_STRLIST StrList folders = {0};
    size_t room = LISTED_MAX;

    strlist_add(&folders, path);
    for (size_t i = 0; i < folders.count; i++) {
        AUTO_STRLIST StrList entries = {0};
        Error err = {0};

        if (dir_list(AT_FDCWD, folders.items[i], room + 1, &entries, &err) < 0 && err.code != E2BIG)
            continue;
        if (err.code == E2BIG || entries.count > room)
            return "much else lies in it";
        if (has_secret_name(&entries))
            return "by its name, a file in it may hold a secret";
        room -= entries.count;
        for (size_t j = 0; j < entries.count; j++) {
            AUTO_FREE char *below = path_join(folders.items[i], entries.items[j]);
            struct stat status;

            if (!text_is_one_of(entries.items[j], MADE_BY_TOOLS) && lstat(below, &status) == 0 &&
                S_ISDIR(status.st_mode))
                strlist_take(&folders, TAKE_PTR(below));
        }
    }
    return NULL;
}

static bool holds_code(const Plan *plan, const char *path)
{
    AUTO_STRLIST StrList folders = {0};
    AUTO_FREE char *folder = path_parent(path);

    strlist_split(&folders, getenv("PATH") ?: "", ":");
    for (size_t i = 0; i < folders.count; i++)
        if (folders.items[i][0] == '/' &&
            (overlaps(path, folders.items[i], true) || overlaps(folder, folders.items[i], false)))
            return true;
    for (size_t i = 0; i < plan->mounts.count; i++) {
        const Mount *mount = &plan->mounts.items[i];

        if (mount_is_host_bind(mount) &&
            (mount->role == ROLE_PROGRAM || mount->role == ROLE_PROTECTED) &&
            (path_is_within(path, mount->source) ||
             (mount->role == ROLE_PROGRAM && path_is_within(mount->source, path))))
            return true;
    }
    return false;
}

/* A read grant within a write grant is there to forbid writing. */
static bool is_kept_read_only(const Plan *plan, const Mount *mount)
{
    const StrList *writable = &plan->territory.writable;

    for (size_t i = 0; mount_is_host_bind(mount) && !mount->writable && i < writable->count; i++)
        if (path_is_within(mount->source, writable->items[i]))
            return true;
    return false;
}

static const char *doubt_by_place(const Plan *plan, const char *path)
{
    AUTO_FREE char *home = realpath(plan->policy->home, NULL);
    const char *in_home = path_below(path, plan->policy->home) ?: path_below(path, home ?: "/root");

    /* Each snap, such as Ubuntu's Firefox, has a home of its own. */
    if (in_home)
        return in_home[0] == '.' || strstr(in_home, "/.") || path_is_within(in_home, "snap")
                   ? "it is where programs keep their settings and tokens"
                   : NULL;
    if (is_within_any(path, "/", SYSTEM_PLACES))
        return "it belongs to the system";
    if (!strchr(path + 1, '/') || text_equal(path, "/var/tmp"))
        return "much else lies in it";
    AUTO_FREE char *folder = path_parent(path);

    return text_equal(folder, "/home") || strstr(path, "/.") ? "it may hold someone's settings"
                                                             : NULL;
}

const char *path_doubt(const Plan *plan, const Sensitive *known, const char *path, bool writes)
{
    const char *guarded = sensitive_doubt_among(known, path, writes);
    const Mount *mount = mounts_covering(&plan->mounts, path);
    AUTO_STRLIST StrList parts = {0};

    if (guarded)
        return guarded;
    if (mount && mount->kind == MOUNT_MASK)
        return "it is hidden even within a grant";
    if (writes && holds_code(plan, path))
        return "what is written there runs later";
    if (writes && is_kept_read_only(plan, mount))
        return "the policy keeps it read-only within a write grant";
    strlist_split(&parts, path_below(path, plan->policy->home) ?: path, "/");
    if (has_secret_name(&parts) || sensitive_is_runnable(path_name(path)))
        return "by its name, it may hold a secret";
    return doubt_by_place(plan, path) ?: doubt_by_content(path);
}
