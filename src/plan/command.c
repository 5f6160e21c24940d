/* What to execute, and in which folder. */
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/planner.h"
#include "plan/program.h"
#include "policy/name.h"

/* Whether `path` only has its meaning inside: in the workspace, or below a grant's target. */
static bool is_inside_only(const Planner *planner, const char *path)
{
    const Mount *mount = path[0] == '/' ? mounts_covering(planner->mounts, path) : NULL;

    if (!mount || mount->kind != MOUNT_BIND || text_equal(mount->source, mount->target))
        return false;
    return mount->role == ROLE_GRANT ||
           (text_equal(mount->target, SANDBOX_WORKSPACE) && access(path, F_OK) < 0);
}

/* The host's folder that relative paths in the command start at. */
static char *starting_folder(const Planner *planner)
{
    const char *cwd = planner->policy->cwd;
    AUTO_RESOLVED Resolved folder = {0};
    Error ignored;

    if (!cwd)
        return xstrdup(planner->caller_cwd ?: "/");
    if (is_inside_only(planner, cwd))
        return mounts_host_path(planner->mounts, cwd) ?: xstrdup(cwd);
    if (resolve_path(planner->territory, cwd, &folder, &ignored) < 0 || folder.escape)
        return xstrdup("/");
    return TAKE_PTR(folder.real);
}

static void adopt_program(Planner *planner, const Program *program)
{
    Plan *plan = planner->plan;

    for (size_t i = 0; i < program->parts.count; i++) {
        const ProgramPart *part = &program->parts.items[i];

        planner_show(planner, &part->path, ROLE_PROGRAM, part->reason);
        if (part->is_project && S_ISDIR(part->path.status.st_mode))
            strlist_add_once(&planner->searched, part->path.real);
    }
    for (size_t i = 0; i < program->warnings.count; i++)
        plan_remark(plan, REMARK_WARNING, "%s", program->warnings.items[i]);
    for (size_t i = 0; i < program->env.count; i++) {
        const char *entry = program->env.items[i];
        AUTO_FREE char *name = xstrndup(entry, strcspn(entry, "="));

        if (!variables_find(&plan->env, name))
            variables_set(&plan->env, name, entry + strlen(name) + 1, "its program");
    }
    if (!variables_find(&plan->env, "PATH")) {
        AUTO_FREE char *search_path = strlist_join(&program->search_path, ":");

        variables_set(&plan->env, "PATH", search_path, "default");
    }
    planner->needs_cwd = program->needs_cwd;
}

/* Without being told, npx tries its registry for a minute before it turns to its cache. */
static void keep_runner_offline(Plan *plan)
{
    static const char *const switches[] = {"npm_config_offline", "UV_OFFLINE"};
    const Policy *policy = plan->policy;

    plan->runs_offline = policy->network.mode == NETWORK_NONE &&
                         command_fetches_package(policy->command, &policy->args);
    for (size_t i = 0; plan->runs_offline && i < ARRAY_LEN(switches); i++)
        if (!variables_find(&plan->env, switches[i]))
            variables_set(&plan->env, switches[i], "true", "network.mode");
}

/* The runner's own line has decided what is shown of the host. The package has no say in that. */
static void adopt_package(Plan *plan, const PackageView *package)
{
    const Variable *path = variables_find(&plan->env, "PATH");

    plan->executable = xstrdup(package->argv.items[0]);
    for (size_t i = 0; i < package->argv.count; i++)
        strlist_add(&plan->argv, package->argv.items[i]);
    if (path && package->bin_folder && !strchr(package->bin_folder, ':')) {
        AUTO_FREE char *longer = xasprintf("%s:%s", package->bin_folder, path->value);

        variables_set(&plan->env, "PATH", longer, path->origin);
    }
}

int plan_command(Planner *planner, Error *err)
{
    const Policy *policy = planner->policy;
    Plan *plan = planner->plan;
    const Variable *own_path = variables_find(&plan->env, "PATH");
    bool uses_own_path = own_path && !own_path->is_doubtful;
    bool inside_only = is_inside_only(planner, policy->command);
    AUTO_FREE char *start = starting_folder(planner);
    __attribute__((cleanup(program_clear))) Program program = {0};
    const ProgramQuery query = {
        /* For a program that only exists inside, all that is left to find is a PATH. */
        .command = inside_only ? "/bin/sh" : policy->command,
        .args = inside_only ? &(StrList){0} : &policy->args,
        .cwd = start,
        .home = planner->home,
        .search_path = uses_own_path ? own_path->value : getenv("PATH") ?: DEFAULT_SEARCH_PATH,
        .granted = &planner->granted,
        .territory = planner->territory,
    };

    if (program_find(&query, &program, err) < 0) {
        if (err->code == ENOENT || err->code == EACCES)
            planner->failure_status = err->code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
        if (err->code == ENOENT && strchr(policy->command, ' ') && !policy->args.count)
            error_mend(err, "no shell splits the command: give each argument as a word of its own, "
                            "or under `args` in the config file");
        return -1;
    }
    adopt_program(planner, &program);
    if (policy->package.argv.count) {
        adopt_package(plan, &policy->package);
        return 0;
    }
    keep_runner_offline(plan);
    plan->executable = xstrdup(inside_only ? policy->command : program.executable);
    /* In full, since Python and others find their installation from it. */
    strlist_add(&plan->argv, plan->executable);
    for (size_t i = 0; i < policy->args.count; i++)
        strlist_add(&plan->argv, policy->args.items[i]);
    return 0;
}

/* Where the server sees the host's `folder`, if the user granted it. */
static char *granted_place(const Planner *planner, const char *folder)
{
    const Mounts *mounts = planner->mounts;
    char *elsewhere = NULL;

    for (size_t i = 0; i < mounts->count; i++) {
        const Mount *mount = &mounts->items[i];
        AUTO_FREE char *place = mount->role == ROLE_GRANT ? mount_place_of(mount, folder) : NULL;
        AUTO_FREE char *seen = place ? mounts_host_path(mounts, place) : NULL;

        if (!seen || !text_equal(seen, folder))
            continue;
        if (!elsewhere || text_equal(place, folder)) {
            free(elsewhere);
            elsewhere = TAKE_PTR(place);
        }
    }
    /* These two are granted entry by entry. */
    for (size_t i = 0; !elsewhere && i < planner->granted.count; i++)
        if (path_is_within(folder, planner->granted.items[i]) &&
            (text_equal(folder, "/") || text_equal(folder, planner->plan->home)))
            return xstrdup(folder);
    return elsewhere;
}

/* A relative command or script needs its starting folder, if only as an empty one. */
static char *keep_folder(Planner *planner, char *folder)
{
    if (!text_equal(folder, "/") && !mounts_at(planner->mounts, folder))
        mounts_put(planner->mounts, &(Mount){.kind = MOUNT_FOLDER,
                                             .role = ROLE_PROGRAM,
                                             .target = folder,
                                             .is_folder = true});
    return xstrdup(folder);
}

/* A relative argument can lead from such a folder to a grant. */
static bool is_above_grant(const Planner *planner, const char *folder)
{
    for (size_t i = 0; i < planner->granted.count; i++)
        if (path_is_within(planner->granted.items[i], folder))
            return true;
    return false;
}

static char *chosen_place(Planner *planner, const char *cwd)
{
    AUTO_FREE char *folder = starting_folder(planner);
    const Mount *at = mounts_at(planner->mounts, cwd);

    if (is_inside_only(planner, cwd) || text_equal(cwd, "/") || (at && at->kind != MOUNT_MASK))
        return xstrdup(cwd);
    if (text_equal(folder, "/"))
        return NULL;
    if (mounts_show_in_place(planner->mounts, folder))
        return TAKE_PTR(folder);

    bool may_be_empty = planner->needs_cwd || is_above_grant(planner, folder);

    return granted_place(planner, folder) ?: may_be_empty ? keep_folder(planner, folder) : NULL;
}

int plan_cwd(Planner *planner, Error *err)
{
    const char *cwd = planner->policy->cwd;
    Plan *plan = planner->plan;

    if (cwd) {
        plan->cwd = chosen_place(planner, cwd);
        if (plan->cwd)
            return 0;
        error_set(err, EACCES, "the server cannot start in %s, which it does not see", cwd);
        return error_mend(err, "add --read %s, or choose another --cwd", cwd);
    }
    if (planner->caller_cwd)
        plan->cwd = granted_place(planner, planner->caller_cwd);
    if (!plan->cwd && planner->caller_cwd && planner->needs_cwd)
        plan->cwd = keep_folder(planner, planner->caller_cwd);
    if (!plan->cwd)
        plan->cwd = xstrdup(SANDBOX_WORKSPACE);
    return 0;
}
