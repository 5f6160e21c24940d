#include "plan/plan.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/file.h"
#include "base/text.h"
#include "plan/planner.h"

enum {
    MAX_NAMED_FILE = 4 << 20
};

typedef int (*Step)(Planner *, Error *);

/* Grants come before everything that is inferred, which gives way to them. Guards come after
 * everything that shows a host path, and the unsafe check judges what is then still in sight. */
static const Step STEPS[] = {
    plan_identity,  plan_territory,   plan_config,   plan_system, plan_state,        plan_grants,
    plan_tools,     plan_environment, plan_command,  plan_etc,    plan_certificates, plan_walls,
    plan_own_files, plan_guards,      plan_packages, plan_unsafe, plan_oauth,        plan_fuse,
    plan_cwd,       plan_layout,      plan_in_place,
};

static const Step SKETCH_STEPS[] = {
    plan_identity, plan_territory,   plan_system,  plan_state,
    plan_grants,   plan_environment, plan_command, plan_cwd,
};

/* A container's program and system come from its image. */
static const Step CONTAINER_STEPS[] = {
    plan_container_identity,
    plan_territory,
    plan_config,
    plan_private,
    plan_state,
    plan_container_home,
    plan_grants,
    plan_container_volumes,
    plan_tools,
    plan_container_engine,
    plan_environment,
    plan_container_command,
    plan_container_etc,
    plan_certificates,
    plan_walls,
    plan_own_files,
    plan_guards,
    plan_unsafe,
    plan_container_shares,
    plan_oauth,
    plan_fuse,
    plan_layout,
};

void plan_remark(Plan *plan, RemarkLevel level, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    for (size_t i = 0; i < plan->remarks.count; i++)
        if (text_equal(plan->remarks.items[i].text, text))
            return;
    *LIST_APPEND(&plan->remarks) = (Remark){.level = level, .text = TAKE_PTR(text)};
}

void plan_drop_remark(Plan *plan, const char *text)
{
    Remarks *remarks = &plan->remarks;
    size_t kept = 0;

    for (size_t i = 0; i < remarks->count; i++) {
        if (text_equal(remarks->items[i].text, text))
            free(remarks->items[i].text);
        else
            remarks->items[kept++] = remarks->items[i];
    }
    remarks->count = kept;
}

void plan_obstruct(Plan *plan, const Error *why)
{
    if (plan->obstacle)
        return;
    plan->obstacle = xcalloc(1, sizeof *why);
    *plan->obstacle = *why;
}

void planner_show(Planner *planner, const Resolved *path, MountRole role, const char *why)
{
    mounts_add_way(planner->mounts, path, role);
    if (mounts_show_in_place(planner->mounts, path->real))
        return;

    const Mount *taken = mounts_at(planner->mounts, path->real);
    Mount mount = mount_of(path, role, why);

    if (taken && taken->role == ROLE_GRANT)
        return;
    if (taken && taken->role == ROLE_STATE)
        plan_remark(planner->plan, REMARK_NOTE, "%s shows %s, in place of the server's own folder",
                    path->real, why);
    mounts_put(planner->mounts, &mount);
}

int planner_read(Planner *planner, const char *path, char **ret_text, size_t *ret_size, Error *err)
{
    AUTO_RESOLVED Resolved file = {0};
    struct stat status;

    if (resolve_trusted(planner->territory, path, &file, err) < 0)
        return -1;

    AUTO_CLOSE int fd = open_no_links(AT_FDCWD, file.real, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);

    if (fd < 0 || fstat(fd, &status) < 0)
        return error_errno(err, "cannot read %s", path);
    if (!S_ISREG(status.st_mode))
        return error_set(err, EINVAL, "%s is not a regular file", path);
    if (fd_read_all(fd, MAX_NAMED_FILE, ret_text, ret_size, err) < 0)
        return error_wrap(err, "cannot read %s", path);
    strlist_add(&planner->trusted, file.real);
    return 0;
}

static void planner_clear(Planner *planner)
{
    free(planner->home);
    free(planner->caller_cwd);
    strlist_clear(&planner->granted);
    strlist_clear(&planner->searched);
    strlist_clear(&planner->trusted);
    strlist_clear(&planner->sockets);
}

/* Without a sandbox there is nothing to guard, and a refusal would only pretend otherwise. */
static bool is_needed(Step step, Isolation isolation)
{
    return isolation != ISOLATION_NONE ||
           (step != plan_walls && step != plan_own_files && step != plan_guards &&
            step != plan_unsafe && step != plan_layout);
}

static int make(const Step *steps, size_t count, const Policy *policy, Isolation isolation,
                Plan **ret, int *ret_status, Error *err)
{
    Plan *plan = xcalloc(1, sizeof *plan);
    __attribute__((cleanup(planner_clear))) Planner planner = {
        .plan = plan,
        .policy = policy,
        .mounts = &plan->mounts,
        .territory = &plan->territory,
        .caller_cwd = getcwd(NULL, 0),
        .failure_status = EXIT_REFUSED,
    };

    plan->policy = policy;
    plan->isolation = isolation;
    for (size_t i = 0; i < policy->warnings.count; i++)
        plan_remark(plan, REMARK_WARNING, "%s", policy->warnings.items[i]);
    for (size_t i = 0; i < count; i++) {
        if (is_needed(steps[i], isolation) && steps[i](&planner, err) < 0) {
            *ret_status = planner.failure_status;
            plan_free(plan);
            return -1;
        }
    }
    *ret = plan;
    return 0;
}

int plan_make(const Policy *policy, Plan **ret, int *ret_status, Error *err)
{
    return plan_make_for(policy, policy->isolation.type, ret, ret_status, err);
}

int plan_make_for(const Policy *policy, Isolation isolation, Plan **ret, int *ret_status,
                  Error *err)
{
    if (isolation == ISOLATION_CONTAINER)
        return make(CONTAINER_STEPS, ARRAY_LEN(CONTAINER_STEPS), policy, isolation, ret, ret_status,
                    err);
    return make(STEPS, ARRAY_LEN(STEPS), policy, isolation, ret, ret_status, err);
}

int plan_sketch(const Policy *policy, Plan **ret, int *ret_status, Error *err)
{
    return make(SKETCH_STEPS, ARRAY_LEN(SKETCH_STEPS), policy, ISOLATION_BUBBLEWRAP, ret,
                ret_status, err);
}

void plan_free(Plan *plan)
{
    if (!plan)
        return;
    free(plan->executable);
    strlist_clear(&plan->argv);
    variables_clear(&plan->env);
    free(plan->cwd);
    free(plan->user_name);
    free(plan->home);
    mounts_clear(&plan->mounts);
    strlist_clear(&plan->territory.writable);
    free(plan->territory.store);
    strlist_clear(&plan->to_remember);
    strlist_clear(&plan->own_folders);
    strlist_clear(&plan->unguarded);
    free(plan->scratch);
    free(plan->new_config);
    strlist_clear(&plan->known_configs);
    free(plan->obstacle);
    free(plan->tool);
    free(plan->init);
    free(plan->oauth.opener);
    free(plan->oauth.opener_search_path);
    seccomp_filter_clear(&plan->seccomp);
    for (size_t i = 0; i < plan->remarks.count; i++)
        free(plan->remarks.items[i].text);
    free(plan->remarks.items);
    free(plan);
}
