/* Who the server is, and the folders that are its own. */
#include <pwd.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/planner.h"
#include "plan/system.h"

#define STAND_IN_USER "mcp"
#define STAND_IN_HOME "/mcp-home"

/* The caller's name, which database clients and the like take as a default. */
static const char *user_name(const Plan *plan)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                  "0123456789._-@";
    const char *name = getenv("USER") ?: getenv("LOGNAME");

    if (plan->changes_user || !name || !*name || name[strspn(name, allowed)] ||
        text_equal(name, "root") || text_equal(name, "nobody"))
        return STAND_IN_USER;
    return name;
}

static int choose_host_user(Plan *plan, const UserPolicy *user, Error *err)
{
    plan->host_uid = geteuid();
    plan->host_gid = getegid();
    if (!user->is_set)
        return 0;

    gid_t gid = user->has_gid ? user->gid : plan->host_gid;

    if (!user->has_gid && user->uid != plan->host_uid) {
        const struct passwd *entry = getpwuid(user->uid);

        gid = entry ? entry->pw_gid : user->uid;
    }
    plan->changes_user = user->uid != plan->host_uid || gid != plan->host_gid;
    if (plan->changes_user && plan->host_uid != 0) {
        error_set(err, EPERM, "only root can run a server as %u:%u, and this is %u:%u", user->uid,
                  gid, plan->host_uid, plan->host_gid);
        return error_mend(err, "start mcpcage as root, or leave out --user");
    }
    plan->host_uid = user->uid;
    plan->host_gid = gid;
    return 0;
}

int plan_identity(Planner *planner, Error *err)
{
    return planner_choose_user(planner, &planner->policy->user, err);
}

int planner_choose_user(Planner *planner, const UserPolicy *user, Error *err)
{
    struct stat device;

    if (choose_host_user(planner->plan, user, err) < 0)
        return -1;
    planner->plan->user_name = xstrdup(user_name(planner->plan));
    planner->plan->owns_devices =
        stat("/dev/null", &device) == 0 && device.st_uid == planner->plan->host_uid;
    return 0;
}

/* Service accounts often have a home such as / or /usr/sbin, which cannot be mounted over. */
static bool can_be_home(const char *path)
{
    static const char *const taken[] = {"/", "/tmp", SANDBOX_WORKSPACE, NULL};

    return !text_is_one_of(path, taken) && !system_covers(path) && !system_is_kernel_tree(path) &&
           !path_is_within(path, "/etc");
}

static void add_state(Planner *planner, char *target, const char *name)
{
    AUTO_FREE char *below = xasprintf("servers/%s/%s", planner->policy->name, name);
    AUTO_FREE char *source = path_join(planner->territory->store, below);
    AUTO_FREE char *why = xasprintf("its own %s", name);

    mounts_put(planner->mounts, &(Mount){.kind = MOUNT_BIND,
                                         .role = ROLE_STATE,
                                         .target = target,
                                         .source = source,
                                         .why = why,
                                         .is_folder = true,
                                         .writable = true});
}

int plan_state(Planner *planner, Error *err)
{
    AUTO_RESOLVED Resolved home = {0};
    char workspace[] = SANDBOX_WORKSPACE;

    /* A home that cannot be looked at, as after `su` without a login, is still a fine name. */
    if (resolve_path(planner->territory, planner->policy->home, &home, err) < 0)
        home = (Resolved){.real = xstrdup(planner->policy->home)};
    planner->home = xstrdup(home.real);
    planner->plan->home = xstrdup(can_be_home(home.real) ? home.real : STAND_IN_HOME);
    if (can_be_home(home.real))
        mounts_add_way(planner->mounts, &home, ROLE_SYSTEM);
    add_state(planner, planner->plan->home, "home");
    add_state(planner, workspace, "workspace");
    return 0;
}
