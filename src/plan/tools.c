/* The programs that make the sandbox. They run outside it or before it, so none may come from a
 * place where a server could have put it. */
#include <limits.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/planner.h"
#include "plan/remedy.h"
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

char *planner_find_tool(Planner *planner, const char *name)
{
    return planner_find_tool_in(planner, getenv("PATH") ?: DEFAULT_SEARCH_PATH, name);
}

char *planner_find_tool_in(Planner *planner, const char *search_path, const char *name)
{
    AUTO_STRLIST StrList folders = {0};

    strlist_split(&folders, search_path, ":");
    for (size_t i = 0; i < folders.count; i++) {
        AUTO_RESOLVED Resolved tool = {0};

        if (!find_executable(planner, folders.items[i], name, &tool))
            continue;

        AUTO_FREE char *area = territory_around(planner->territory, tool.real);

        if ((area || tool.planted) && !system_covers(folders.items[i])) {
            plan_remark(planner->plan, REMARK_WARNING,
                        "not using %s/%s, since a server could have put it there", folders.items[i],
                        name);
            continue;
        }
        strlist_add(&planner->trusted, tool.real);
        return TAKE_PTR(tool.real);
    }
    return NULL;
}

static void need_tool(Planner *planner, const char *name, Need need)
{
    Error missing;

    planner->plan->tool = planner_find_tool(planner, name);
    if (planner->plan->tool)
        return;
    error_set(&missing, ENOENT, "%s was not found on PATH", name);
    remedy_install(&missing, NULL, need);
    plan_obstruct(planner->plan, &missing);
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
        strlist_take(&planner->trusted, path_join(folder, "mcpcage-probe")); /* selftest's. */
        return 0;
    }
    error_set(err, ENOENT, INIT_NAME " was not found beside %s", self);
    return error_mend(err, "keep the two programs in one folder, or install mcpcage again");
}

int plan_tools(Planner *planner, Error *err)
{
    if (planner->plan->isolation == ISOLATION_BUBBLEWRAP)
        need_tool(planner, "bwrap", NEED_BUBBLEWRAP);
    if (planner->plan->isolation == ISOLATION_FIREJAIL)
        need_tool(planner, "firejail", NEED_FIREJAIL);
    return find_init(planner, err);
}
