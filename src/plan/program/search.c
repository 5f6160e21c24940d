#include "plan/program/search.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/program/shim.h"
#include "plan/system.h"

static const char *const SYSTEM_PATH[] = {
    "/usr/local/bin", "/usr/bin", "/bin", "/usr/local/sbin", "/usr/sbin", "/sbin", NULL,
};

/* A relative entry is dropped: it would let the working directory choose the program. */
static void add_callers_folders(const Finder *finder, StrList *folders)
{
    AUTO_STRLIST StrList entries = {0};

    strlist_split(&entries, finder->query->search_path ? finder->query->search_path : "", ":");
    for (size_t i = 0; i < entries.count; i++) {
        AUTO_FREE char *folder = path_tidy(entries.items[i]);

        if (folder[0] == '/')
            strlist_add_once(folders, folder);
    }
}

static void add_system_folders(StrList *folders)
{
    for (const char *const *folder = SYSTEM_PATH; *folder; folder++)
        strlist_add_once(folders, *folder);
}

void search_add_folder_of(Finder *finder, const char *path)
{
    AUTO_FREE char *folder = path_parent(path);

    if (!text_is_one_of(folder, SYSTEM_PATH) && !strchr(folder, ':'))
        strlist_add_once(&finder->program.search_path, folder);
}

/* Leaves `ret` empty for a shim that passes the choice on to the rest of PATH. */
static int reach_program(Finder *finder, const Found *from, const char *path, Found *ret,
                         Error *err)
{
    if (shim_is_at(path))
        return shim_resolve(finder, from, path, ret, err);
    if (finder_reach(finder, from, path, ret, err) < 0)
        return -1;

    /* People link a shim into /usr/local/bin for a client whose PATH is short. */
    AUTO_FREE char *shim = shim_behind_links(ret);

    if (!shim)
        return 0;

    AUTO_FOUND Found way = *ret;

    *ret = (Found){0};
    return shim_resolve(finder, &way, shim, ret, err);
}

static int search_folders(Finder *finder, const Found *from, const char *name,
                          const StrList *folders, Found *ret, Error *err)
{
    AUTO_FREE char *not_executable = NULL;

    for (size_t i = 0; i < folders->count; i++) {
        AUTO_FREE char *path = path_join(folders->items[i], name);
        struct stat status;

        if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
            continue;
        if (access(path, X_OK) < 0) {
            if (!not_executable)
                not_executable = TAKE_PTR(path);
            continue;
        }
        if (reach_program(finder, from, path, ret, err) < 0)
            return -1;
        if (ret->named) {
            search_add_folder_of(finder, ret->named);
            return 0;
        }
    }
    if (not_executable) {
        error_set(err, EACCES, "%s is not executable", not_executable);
        return error_mend(err, "run chmod +x on it");
    }
    error_set(err, ENOENT, "'%s' was not found on PATH", name);
    return error_mend(err, "install it, or give its full path: a client's PATH is often shorter "
                           "than a shell's");
}

int search_program(Finder *finder, const Found *from, const char *name, Found *ret, Error *err)
{
    AUTO_STRLIST StrList folders = {0};

    for (size_t i = 0; i < finder->program.search_path.count; i++)
        strlist_add(&folders, finder->program.search_path.items[i]);
    add_callers_folders(finder, &folders);
    add_system_folders(&folders);
    return search_folders(finder, from, name, &folders, ret, err);
}

int search_program_at(Finder *finder, const Found *from, const char *path, Found *ret, Error *err)
{
    if (reach_program(finder, from, path, ret, err) < 0)
        return -1;
    return ret->named ? 0 : search_program(finder, from, path_name(path), ret, err);
}

/* A Nix or Guix profile is a chain of links into the store, and needs only those to be seen. */
static bool show_profile(Finder *finder, const char *folder)
{
    AUTO_FOUND Found found = {0};
    Error ignored = {0};

    if (!strstr(folder, "profile") && !strstr(folder, "/current-system/"))
        return false;
    if (finder_reach(finder, NULL, folder, &found, &ignored) < 0 || !system_covers(found.path.real))
        return false;
    finder_show(finder, &found, "a profile on PATH", false);
    return true;
}

void search_finish(Finder *finder)
{
    AUTO_STRLIST StrList folders = {0};

    add_callers_folders(finder, &folders);
    for (size_t i = 0; i < folders.count; i++) {
        const char *folder = folders.items[i];

        if (finder_shows(finder, folder) || finder_is_granted(finder, folder) ||
            show_profile(finder, folder))
            strlist_add_once(&finder->program.search_path, folder);
    }
    add_system_folders(&finder->program.search_path);
}
