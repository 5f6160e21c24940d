/* The programs that make the sandbox. They run outside it or before it, so none may come from a
 * place where a server could have put it. */
#include <limits.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/planner.h"
#include "plan/system.h"

#define INIT_NAME "mcpcage-init"

static bool find_executable(const Planner *planner, const char *folder, const char *name,
                            Resolved *ret)
{
    AUTO_FREE char *path = path_join(folder, name);
    Error ignored;

    return folder[0] == '/' && access(path, X_OK) == 0 &&
           resolve_path(planner->territory, path, ret, &ignored) == 0 && ret->exists &&
           S_ISREG(ret->status.st_mode);
}

static int find_bwrap(Planner *planner, Error *err)
{
    AUTO_STRLIST StrList folders = {0};

    strlist_split(&folders, getenv("PATH") ?: "/usr/local/bin:/usr/bin:/bin", ":");
    for (size_t i = 0; i < folders.count; i++) {
        AUTO_RESOLVED Resolved bwrap = {0};

        if (!find_executable(planner, folders.items[i], "bwrap", &bwrap))
            continue;

        AUTO_FREE char *area = territory_around(planner->territory, bwrap.real);

        if ((area || bwrap.planted) && !system_covers(folders.items[i])) {
            plan_remark(planner->plan, REMARK_WARNING,
                        "not using %s/bwrap, since a server could have put it there",
                        folders.items[i]);
            continue;
        }
        planner->plan->bwrap = xstrdup(bwrap.real);
        strlist_add(&planner->trusted, bwrap.real);
        return 0;
    }
    error_set(err, ENOENT, "bubblewrap (bwrap) was not found on PATH, so nothing was run");
    return error_mend(err, "install it: 'sudo apt install bubblewrap', 'sudo dnf install "
                           "bubblewrap' or 'sudo pacman -S bubblewrap'");
}

static int find_init(Planner *planner, Error *err)
{
    static const char *const places[] = {".", MCPCAGE_LIBEXEC_FROM_BIN};
    char self[PATH_MAX];
    ssize_t length = readlink("/proc/self/exe", self, sizeof self - 1);

    if (length < 0)
        return error_errno(err, "cannot find mcpcage's own program in /proc/self/exe");
    self[length] = '\0';
    strlist_add(&planner->trusted, self);

    AUTO_FREE char *own_folder = path_parent(self);

    for (size_t i = 0; i < ARRAY_LEN(places); i++) {
        AUTO_FREE char *folder = path_join(own_folder, places[i]);
        AUTO_RESOLVED Resolved init = {0};

        if (!find_executable(planner, folder, INIT_NAME, &init))
            continue;

        planner->plan->init = xstrdup(init.real);
        strlist_add(&planner->trusted, init.real);
        return 0;
    }
    error_set(err, ENOENT, INIT_NAME " was not found beside %s", self);
    return error_mend(err, "keep the two programs in one folder, or install mcpcage again");
}

int plan_tools(Planner *planner, Error *err)
{
    return find_bwrap(planner, err) < 0 ? -1 : find_init(planner, err);
}
