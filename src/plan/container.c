/* The steps that a container's plan has in place of those that look for a program on the host. */
#include "plan/container.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/planner.h"
#include "plan/remedy.h"
#include "plan/system.h"
#include "policy/isolation.h"
#include "policy/load.h"

static const char *const DANGERS[SHARE_COUNT] = {
    [SHARE_DEVICES] = "the server sees the host's devices and kernel settings, without AppArmor",
    [SHARE_NETWORK] = "the server shares that network, and every service that listens in it",
    [SHARE_PROCESSES] = "the server sees the host's processes, and their arguments",
    [SHARE_IPC] = "the server shares the host's shared memory and message queues",
    [SHARE_HOSTNAME] = "the server shares the host's name",
    [SHARE_USERS] = "the server shares the engine's own user namespace",
    [SHARE_CGROUPS] = "the server sees the host's cgroups",
};

bool container_has_namespace(const Plan *plan, const char *name)
{
    static const char *const names[SHARE_COUNT] = {
        [SHARE_NETWORK] = "net",  [SHARE_PROCESSES] = "pid",  [SHARE_IPC] = "ipc",
        [SHARE_HOSTNAME] = "uts", [SHARE_CGROUPS] = "cgroup",
    };

    for (Sharing what = 0; what < SHARE_COUNT; what++)
        if (names[what] && text_equal(name, names[what]))
            return !container_shares(plan, what);
    return text_equal(name, "mnt"); /* An engine that is root makes no user namespace. */
}

void container_wanted_user(const Plan *plan, uid_t *ret_uid, gid_t *ret_gid)
{
    const UserPolicy *user = &plan->policy->user;
    bool is_host_user = !user->is_set || user->uid == plan->host_uid;

    *ret_uid = is_host_user ? plan->host_uid : user->uid;
    *ret_gid = user->has_gid ? user->gid : is_host_user ? plan->host_gid : user->uid;
}

bool container_variable_yields(const Variable *variable)
{
    return text_equal(variable->origin, "default") || text_equal(variable->origin, "inherited");
}

/* An ordinary user's server is that user on the host, whatever number it has inside. */
int plan_container_identity(Planner *planner, Error *err)
{
    static const UserPolicy caller;
    static const UserPolicy non_root = {true, true, CONTAINER_NON_ROOT_ID, CONTAINER_NON_ROOT_ID};
    const UserPolicy *user = &planner->policy->user;
    Plan *plan = planner->plan;

    if (geteuid() != 0)
        user = &caller;
    else if (!user->is_set)
        user = &non_root;
    if (planner_choose_user(planner, user, err) < 0)
        return -1;
    plan->gaps.has[GAP_IDENTITY] = true;
    plan->owns_devices = false; /* A runtime that is root makes nodes of the container's own. */
    if (plan->host_uid == 0)
        plan_remark(plan, REMARK_WARNING, "the server runs as root (%s), with no capabilities",
                    policy_origin(plan->policy, "user"));
    return 0;
}

/* A line that mounts ~/.aws at /root/.aws tells where the image's programs look for their home. */
static char *home_of_targets(const PathRules *rules)
{
    for (size_t i = 0; i < rules->count; i++) {
        const char *target = rules->items[i].target ?: "";
        const char *dot = strstr(target, "/.");
        AUTO_FREE char *folder = dot ? xstrndup(target, (size_t)(dot - target)) : NULL;
        AUTO_FREE char *parent = folder ? path_parent(folder) : NULL;

        if (folder && (text_equal(folder, "/root") || text_equal(parent, "/home")))
            return TAKE_PTR(folder);
    }
    return NULL;
}

/* Images keep programs in /root, which a mount there would hide. */
int plan_container_home(Planner *planner, Error *err)
{
    const FilesystemPolicy *files = &planner->policy->filesystem;
    Plan *plan = planner->plan;
    Mount *own = mounts_at(planner->mounts, plan->home);
    char *home = home_of_targets(&files->read) ?: home_of_targets(&files->write);

    (void)err;
    if (!home && text_equal(plan->home, planner->home) && !text_equal(plan->home, "/root"))
        home = xstrdup(planner->policy->home); /* As written, like the grants in it. */
    free(plan->home);
    plan->home = home ?: xstrdup(CONTAINER_SPARE_HOME);
    mounts_move(planner->mounts, own, plan->home);
    /* No engine makes links. */
    for (size_t i = planner->mounts->count; i-- > 0;)
        if (planner->mounts->items[i].role == ROLE_SYSTEM)
            mounts_remove(planner->mounts, i);
    return 0;
}

static int add_volume(Planner *planner, const Volume *volume, Error *err)
{
    const Mount *taken = mounts_at(planner->mounts, volume->target);

    if (text_equal(volume->target, "/") || (taken && taken->role == ROLE_GRANT) ||
        (system_is_kernel_tree(volume->target) && !text_equal(volume->target, "/dev/shm"))) {
        error_set(err, EINVAL, "%s: %s is taken", volume->origin, volume->target);
        return error_mend(err, "choose another target");
    }
    mounts_put(planner->mounts,
               &(Mount){.kind = volume->name ? MOUNT_VOLUME : MOUNT_TMPFS,
                        .role = volume->name ? ROLE_GRANT : ROLE_PRIVATE,
                        .target = volume->target,
                        .source = volume->name,
                        .why = volume->origin,
                        .is_folder = true,
                        .writable = !volume->is_read_only,
                        .size = volume->name
                                    ? 0
                                    : volume->size ?: planner->policy->filesystem.tmp_size});
    return 0;
}

int plan_container_volumes(Planner *planner, Error *err)
{
    const LineExtras *line = &planner->policy->isolation.line;

    if (strlist_has(&planner->granted, "/")) {
        error_set(err, EINVAL, "/ cannot be granted to a container, whose root is its image");
        return error_mend(err, "grant the folders that the server needs");
    }
    for (size_t i = 0; i < line->volumes.count; i++)
        if (add_volume(planner, &line->volumes.items[i], err) < 0)
            return -1;
    return 0;
}

int plan_container_engine(Planner *planner, Error *err)
{
    const IsolationPolicy *isolation = &planner->policy->isolation;
    const char *folder = isolation->line.engine_folder;
    Plan *plan = planner->plan;
    Error obstacle;

    (void)err;
    for (EngineChoice each = ENGINE_PODMAN; each <= ENGINE_DOCKER && !plan->tool; each++) {
        if (isolation->engine != ENGINE_AUTO && isolation->engine != each)
            continue;
        plan->engine = ENGINE_NAMES[each];
        plan->tool = folder ? planner_find_tool_in(planner, folder, plan->engine)
                            : planner_find_tool(planner, plan->engine);
    }
    if (!isolation->image) {
        error_fill(&obstacle, EINVAL, "no image is named");
        error_add_mend(&obstacle, "add --image IMAGE (isolation.image)");
    } else if (plan->tool) {
        return 0;
    } else if (isolation->engine == ENGINE_DOCKER) {
        error_fill(&obstacle, ENOENT, "docker was not found %s %s", folder ? "in" : "on",
                   folder ?: "PATH");
        error_add_mend(&obstacle, "install Docker, or use Podman with --engine podman");
    } else {
        error_fill(&obstacle, ENOENT, "%s found %s %s",
                   isolation->engine == ENGINE_AUTO ? "neither podman nor docker was"
                                                    : "podman was not",
                   folder ? "in" : "on", folder ?: "PATH");
        (void)remedy_install(&obstacle, NULL, NEED_PODMAN);
    }
    plan_obstruct(plan, &obstacle);
    return 0;
}

/* The host's locales and folders of certificates are of no use in an image. A single file of them
 * is, where it really lies. */
static bool fit_inherited(const Planner *planner, Variable *variable)
{
    AUTO_RESOLVED Resolved file = {0};
    Error ignored;

    if (text_starts_with(variable->name, "L"))
        return false;
    if (variable->value[0] != '/')
        return true;
    if (resolve_trusted(planner->territory, variable->value, &file, &ignored) < 0 ||
        !S_ISREG(file.status.st_mode))
        return false;
    free(variable->value);
    variable->value = TAKE_PTR(file.real);
    return true;
}

int plan_container_command(Planner *planner, Error *err)
{
    const Policy *policy = planner->policy;
    Plan *plan = planner->plan;
    Variables all = plan->env;

    (void)err;
    plan->env = (Variables){0};
    for (size_t i = 0; i < all.count; i++) {
        Variable *variable = &all.items[i];

        if (!text_equal(variable->origin, "inherited") || fit_inherited(planner, variable))
            variables_set(&plan->env, variable->name, variable->value, variable->origin)
                ->is_doubtful = variable->is_doubtful;
    }
    variables_clear(&all);
    if (container_variable_yields(variables_find(&plan->env, "HOME")))
        variables_set(&plan->env, "HOME", plan->home, "default");
    plan->executable = xstrdup(policy->command ?: policy->isolation.image ?: "");
    plan->cwd = xstrdup(policy->cwd ?: "");
    return 0;
}

/* The image has no account for this user, and Node and Python ask for one. */
int plan_container_etc(Planner *planner, Error *err)
{
    const Plan *plan = planner->plan;
    const char *home = strpbrk(plan->home, ":\n") ? "/" : plan->home;
    uid_t uid = 0;
    gid_t gid = 0;

    (void)err;
    container_wanted_user(plan, &uid, &gid);

    AUTO_FREE char *passwd = xasprintf("%s:x:%u:%u::%s:/bin/sh\nroot:x:0:0::%s:/bin/sh\n"
                                       "nobody:x:65534:65534::/:/bin/false\n",
                                       plan->user_name, uid, gid, home, home);
    AUTO_FREE char *group =
        xasprintf("%s:x:%u:\nroot:x:0:\nnogroup:x:65534:\n", plan->user_name, gid);
    AUTO_FREE char *hosts =
        xasprintf("127.0.0.1 localhost\n::1 localhost\n127.0.0.1 %s\n", plan->policy->hostname);

    planner_write_file(planner, "/etc/passwd", passwd);
    planner_write_file(planner, "/etc/group", group);
    if (plan->policy->network.mode != NETWORK_FULL) {
        planner_write_file(planner, "/etc/hosts", hosts);
        planner_write_file(planner, "/etc/resolv.conf", "nameserver 127.0.0.53\n");
    }
    return 0;
}

int plan_container_shares(Planner *planner, Error *err)
{
    const LineExtras *line = &planner->policy->isolation.line;
    Plan *plan = planner->plan;

    for (Sharing what = 0; what < SHARE_COUNT; what++) {
        AUTO_FREE char *grant =
            what == SHARE_NETWORK && line->network
                ? xasprintf("the network %s", line->network)
                : xstrdup(what == SHARE_DEVICES ? "privilege" : "a namespace of the host");

        if (line->shares[what] &&
            planner_judge_unsafe(planner, grant, line->shares[what], DANGERS[what], err) < 0)
            return -1;
    }
    if (line->shares[SHARE_DEVICES])
        plan_remark(plan, REMARK_WARNING,
                    "%s gives the server no capabilities, and mcpcage's seccomp filter still holds",
                    line->shares[SHARE_DEVICES]);
    if (plan->policy->requires_oauth && plan->policy->network.mode == NETWORK_FULL &&
        container_has_own_network(plan))
        plan_remark(plan, REMARK_WARNING,
                    "a login's callback cannot reach a container in the network mode full; name "
                    "the server's hosts with --allow-host");
    plan->gaps.has[GAP_HOSTNAME] = line->shares[SHARE_HOSTNAME] != NULL;
    plan->gaps.has[GAP_PROCESSES] = line->shares[SHARE_PROCESSES] != NULL;
    plan_remark(
        plan, REMARK_NOTE,
        "the image adds its own files, read-only, and its ENV, WORKDIR, ENTRYPOINT and CMD; "
        "the engine is asked for it only at a start");
    return 0;
}
