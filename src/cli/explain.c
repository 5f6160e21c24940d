/* `explain` builds one JSON document from the plan, and prints that either way. */
#include "cli/explain.h"

#include <stdio.h>

#include "backend/fallback.h"
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "limits/cgroup/adoption.h"
#include "net/network.h"
#include "packages/packages.h"
#include "plan/container.h"
#include "policy/load.h"

enum {
    DOCUMENT_VERSION = 1
};

static const char *mount_access(const Mount *mount)
{
    if (mount->kind == MOUNT_MASK)
        return "hidden";
    if (mount->kind == MOUNT_LINK)
        return "link";
    if (mount->opens_sockets && !mount->writable)
        return "socket";
    return mount->writable ? "write" : "read";
}

static json_t *describe_files(const Mounts *mounts)
{
    static const char *const roles[] = {
        [ROLE_SYSTEM] = "system",   [ROLE_PRIVATE] = "private", [ROLE_STATE] = "state",
        [ROLE_PROGRAM] = "program", [ROLE_GRANT] = "grant",     [ROLE_PROTECTED] = "protected",
        [ROLE_HIDDEN] = "hidden",   [ROLE_ANCHOR] = "anchor",
    };
    json_t *files = json_new_array();

    for (size_t i = 0; i < mounts->count; i++) {
        const Mount *mount = &mounts->items[i];
        json_t *file = json_new_object();

        json_put(file, "path", json_text(mount->target));
        json_put(file, "access", json_text(mount_access(mount)));
        json_put(file, "role", json_text(roles[mount->role]));
        json_put(file, "source", json_text(mount->kind == MOUNT_TEXT ? NULL : mount->source));
        json_put(file, "why", json_text(mount->why));
        json_push(files, file);
    }
    return files;
}

static json_t *describe_environment(const Variables *variables)
{
    json_t *all = json_new_array();

    for (size_t i = 0; i < variables->count; i++) {
        json_t *variable = json_new_object();

        json_put(variable, "name", json_text(variables->items[i].name));
        json_put(variable, "origin", json_text(variables->items[i].origin));
        json_push(all, variable);
    }
    return all;
}

static json_t *describe_remarks(const Remarks *remarks, bool warnings)
{
    json_t *texts = json_new_array();

    for (size_t i = 0; i < remarks->count; i++)
        if ((remarks->items[i].level != REMARK_NOTE) == warnings)
            json_push(texts, json_text(remarks->items[i].text));
    return texts;
}

/* The id of what enforces an option that is not a limit, or NULL for one that only describes. */
static const char *enforcer_of(const Plan *plan, const char *key)
{
    static const char *const by_namespace[] = {"hostname", "user", "capabilities", NULL};
    NetworkMode mode = plan->policy->network.mode;

    if (gaps_void_option(&plan->gaps, key))
        return "none";
    if (!plan_has_own_tree(plan) && text_starts_with(key, "filesystem."))
        return "landlock+init";
    if (plan->isolation == ISOLATION_LANDLOCK && text_equal(key, "network.mode"))
        return mode == NETWORK_NONE ? "seccomp" : "none";
    if (!plan_has_own_tree(plan) && (text_equal(key, "user") || text_equal(key, "capabilities")))
        return NULL;
    if (text_equal(key, "filesystem.tmpSize"))
        return "tmpfs";
    if (text_starts_with(key, "filesystem."))
        return plan->landlock_abi && !text_equal(key, "filesystem.hide") ? "mounts+landlock"
                                                                         : "mounts";
    if (container_has_own_network(plan) && mode == NETWORK_FULL &&
        (text_equal(key, "network.mode") || text_equal(key, "network.publish")))
        return "engine";
    if (text_equal(key, "network.mode") && mode != NETWORK_PARTIAL)
        return mode == NETWORK_NONE ? "namespace" : "none";
    if (text_equal(key, "network.publish"))
        return mode == NETWORK_FULL ? NULL : "broker";
    if (text_starts_with(key, "network."))
        return mode == NETWORK_PARTIAL ? "broker" : NULL;
    if (text_starts_with(key, "timeouts."))
        return "supervisor";
    if (text_starts_with(key, "tools."))
        return tools_are_guarded(&plan->policy->tools) ? "supervisor" : NULL;
    if (text_starts_with(key, "seccomp."))
        return "seccomp";
    return text_is_one_of(key, by_namespace) ? "namespace" : NULL;
}

static json_t *describe_options(const Plan *plan, const Survey *survey)
{
    json_t *options = policy_describe(plan->policy);

    for (size_t i = 0; i < json_array_size(options); i++) {
        json_t *option = json_array_get(options, i);
        const char *key = json_string_value(json_object_get(option, "key"));
        const char *enforcer = enforcer_of(plan, key);
        const char *note = NULL;

        for (size_t limit = 0; limit < ARRAY_LEN(survey->limits); limit++) {
            if (text_equal(key, survey->limits[limit].key)) {
                enforcer = means_id(survey->limits[limit].means);
                note = survey->limits[limit].note;
            }
        }
        json_put(option, "enforcedBy", json_text(enforcer));
        json_put(option, "note", json_text(note));
    }
    return options;
}

static json_t *describe_gaps(const Gaps *gaps)
{
    json_t *all = json_new_object();

    for (Gap gap = 0; gap < GAP_COUNT; gap++)
        if (gaps->has[gap])
            json_put(all, gap_id(gap), json_text(gap_text(gap)));
    return all;
}

static json_t *describe_sandbox(const Plan *plan)
{
    json_t *sandbox = json_new_object();

    json_put(sandbox, "isolation", json_text(ISOLATION_NAMES[plan->isolation]));
    json_put(sandbox, "executable", json_text(plan->executable));
    json_put(sandbox, "cwd", json_text(*plan->cwd ? plan->cwd : NULL));
    json_put(sandbox, "engine", json_text(plan->engine ? plan->tool : NULL));
    json_put(sandbox, "hostUid", json_integer(plan->host_uid));
    json_put(sandbox, "hostGid", json_integer(plan->host_gid));
    json_put(sandbox, "landlockAbi",
             plan->landlock_abi ? json_integer(plan->landlock_abi) : json_null());
    json_put(sandbox, "seccomp", json_text(plan->seccomp.description));
    json_put(sandbox, "blocksAbstractSockets", json_boolean(!plan->gaps.has[GAP_ABSTRACT_SOCKETS]));
    json_put(sandbox, "unenforced", describe_gaps(&plan->gaps));
    return sandbox;
}

static int describe(const Plan *plan, json_t **ret, Error *err)
{
    json_t *proxy = NULL;
    Survey survey;

    if ((plan->engine ? limits_survey_for_engine : limits_survey)(&plan->policy->limits, &survey,
                                                                  err) < 0 ||
        network_describe(&plan->policy->network, &proxy, err) < 0)
        return -1;

    json_t *document = json_new_object();

    json_put(document, "version", json_integer(DOCUMENT_VERSION));
    json_put(document, "name", json_text(plan->policy->name));
    json_put(document, "sandbox", describe_sandbox(plan));
    json_put(document, "policy", describe_options(plan, &survey));
    json_put(document, "files", describe_files(&plan->mounts));
    json_put(document, "environment", describe_environment(&plan->env));
    json_put(document, "proxy", proxy);
    json_put(document, "warnings", describe_remarks(&plan->remarks, true));
    json_put(document, "notes", describe_remarks(&plan->remarks, false));
    *ret = document;
    return 0;
}

int command_explain(int argc, char **argv)
{
    bool as_json = arguments_take_switch(&argc, argv, "--json");
    AUTO_JSON json_t *document = NULL;
    AUTO_JSON json_t *package = NULL;
    Policy *policy = NULL;
    Plan *plan = NULL;
    Error err = {0};
    bool failed = policy_load(argc, argv, &policy, &err) < 0 ||
                  packages_foresee(policy, &package, &err) < 0 ||
                  fallback_foresee(policy, &plan, &err) < 0 || describe(plan, &document, &err) < 0;

    plan_free(plan);
    policy_free(policy);
    if (failed) {
        error_print(&err);
        return err.code == POLICY_WRONG_USAGE ? EXIT_USAGE : EXIT_PROBLEM;
    }
    json_put(document, "package", TAKE_PTR(package));
    if (!as_json) {
        explain_print(document);
        return 0;
    }

    /* In ASCII, since it holds names that a server chose. */
    size_t format = JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(10);

    return json_dumpf(document, stdout, format) < 0 || putchar('\n') < 0 ? EXIT_PROBLEM : 0;
}
