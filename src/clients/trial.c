#include "clients/trial.h"

#include "backend/fallback.h"
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/text.h"
#include "clients/steering.h"
#include "clients/wrapping.h"
#include "plan/sensitive.h"
#include "policy/isolation.h"
#include "policy/load.h"
#include "policy/options.h"

static bool takes_path(const Option *option)
{
    return option && (option->kind == KIND_PATHS || option->kind == KIND_PATH ||
                      option->kind == KIND_ENV_FILES);
}

/* Gives how many words a flag takes up whose path only the client knows, or else 0. */
static size_t defer(const Site *site, char *const *words, Trial *trial)
{
    const char *equals = strchr(*words, '=');
    AUTO_FREE char *flag = xstrndup(*words, strcspn(*words, "="));
    const char *value = equals ? equals + 1 : words[1];

    if (!takes_path(option_by_flag(flag)) || !value || !*value || text_starts_with(value, "--"))
        return 0;

    AUTO_FREE char *path = site_path(site, value);

    if (path)
        return 0;
    strlist_add(&trial->deferred, flag);
    strlist_add(&trial->deferred, value);
    return equals ? 1 : 2;
}

static void expand_words(const Site *site, char *const *words, StrList *argv, Trial *trial)
{
    bool in_flags = true;

    while (*words) {
        size_t skipped = in_flags ? defer(site, words, trial) : 0;
        char *word = skipped ? NULL : site_expand(site, *words);

        in_flags &= !text_equal(*words, "--");
        if (!skipped && !word)
            trial->failure_is_uncertain = true;
        if (!skipped)
            strlist_take(argv, word ?: xstrdup(*words));
        words += skipped ?: 1;
    }
}

/* The entry's variables come first, so that they win. A project does not get to steer us here. */
static void list_environment(const Site *site, StrList *variables)
{
    AUTO_STRLIST StrList names = {0};

    entry_list_variables(site->entry, &names);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        const char *written = entry_variable(site->entry, name);
        AUTO_FREE char *value = site_expand(site, written);

        if (variable_steering(name) == STEERS_NOTHING || (site->is_trusted && value))
            strlist_addf(variables, "%s=%s", name, value ?: written);
    }
    for (char **entry = environ; *entry; entry++)
        strlist_add(variables, *entry);
}

/* Foreseeing runs the back ends' programs. Only of a container engine's has an entry any say. */
static bool may_foresee(const Site *site, const Policy *policy)
{
    IsolationOrder order = isolation_order(&policy->isolation);

    for (size_t i = 0; i < order.count && !site->is_trusted; i++)
        if (order.items[i] == ISOLATION_CONTAINER)
            return false;
    return true;
}

static void make_plan(const Site *site, Trial *trial)
{
    const Policy *policy = trial->policy;
    int status = 0;

    if (plan_make_for(policy, policy->isolation.type, &trial->plan, &status, &trial->failure) < 0) {
        trial->failure_is_uncertain |= status == EXIT_NOT_FOUND || status == EXIT_CANNOT_RUN;
    } else if (may_foresee(site, policy)) {
        plan_free(TAKE_PTR(trial->plan));
        (void)fallback_foresee(policy, &trial->plan, &trial->failure);
    }
}

void trial_make(const Site *site, char *const *words, Trial *trial)
{
    AUTO_STRLIST StrList argv = {0};
    AUTO_STRLIST StrList variables = {0};
    char **own_variables = environ;

    *trial = (Trial){0};
    expand_words(site, words, &argv, trial);
    list_environment(site, &variables);
    if (chdir(site->cwd ?: "/") < 0) {
        error_fill_errno(&trial->failure, "cannot enter %s", site->cwd ?: "/");
        trial->failure_is_uncertain = true;
        return;
    }
    environ = variables.items;
    if (policy_load((int)argv.count, argv.items, &trial->policy, &trial->failure) == 0)
        make_plan(site, trial);
    environ = own_variables;
}

void trial_clear(Trial *trial)
{
    plan_free(trial->plan);
    policy_free(trial->policy);
    strlist_clear(&trial->deferred);
    *trial = (Trial){0};
}

char *trial_failure(const Trial *trial)
{
    const Error *failure = &trial->failure;

    return xasprintf("%s%s%s", failure->message, *failure->mend ? "; " : "", failure->mend);
}

void trial_add_warnings(const Trial *trial, StrList *warnings)
{
    const Plan *plan = trial->plan;

    if (!plan && trial->failure_is_uncertain)
        strlist_addf(warnings, "its start could not be checked from here: %s",
                     trial->failure.message);
    for (size_t i = 0; plan && i < plan->remarks.count; i++)
        if (plan->remarks.items[i].level != REMARK_NOTE)
            strlist_add(warnings, plan->remarks.items[i].text);
}

/* As opposed to in the entry. */
static bool comes_from_user(const Policy *policy, const char *origin)
{
    return text_equal(origin, ORIGIN_DEFAULT) || text_starts_with(origin, "profile ") ||
           (policy->config_file && text_starts_with(origin, policy->config_file));
}

/* Within the project, a grant by name still lifts the guard on such as .git/hooks. */
static void check_path(const Site *site, const char *path, bool writes, const StrList *approved,
                       StrList *reach)
{
    AUTO_FREE char *real = path ? realpath(path, NULL) : NULL;

    if (!real || strlist_has(approved, real))
        return;

    const char *doubt = sensitive_doubt(site->home, real, writes);

    if (!site_project_holds(site, real))
        strlist_addf(reach, "it is given %s, outside the project", real);
    else if (doubt)
        strlist_addf(reach, "it is given %s, though %s", real, doubt);
}

char *trial_doubt_engine(const Trial *trial)
{
    const char *folder = trial->policy->isolation.line.engine_folder;

    if (!folder || text_equal(folder, "/usr/bin") || text_equal(folder, "/usr/local/bin"))
        return NULL;
    return xasprintf("its container engine, which runs unconfined, is in %s", folder);
}

/* No list could name all the variables that make xdg-open or a browser load code. */
bool trial_steers_browser(const Site *site, const Trial *trial)
{
    const Policy *policy = trial->policy;

    return !site->is_trusted && policy && policy->requires_oauth && policy->opens_browser &&
           (site->entry->env || site->entry->env_file);
}

static void check_line(const Trial *trial, StrList *reach)
{
    const LineExtras *line = &trial->policy->isolation.line;
    char *doubt = trial_doubt_engine(trial);

    if (doubt)
        strlist_take(reach, doubt);
    for (size_t i = 0; i < line->volumes.count; i++)
        if (line->volumes.items[i].name)
            strlist_addf(reach, "it is given the volume %s", line->volumes.items[i].name);
}

void trial_find_reach(const Site *site, const Trial *trial, const StrList *approved, StrList *reach)
{
    static const char *const keys[] = {"allowUnsafe", "config", "store", "seccomp.allow",
                                       "seccomp.profile"};
    const Policy *policy = trial->policy;
    const FilesystemPolicy *files = &policy->filesystem;
    const PathRules *lists[] = {&files->read, &files->write, &files->sockets};
    AUTO_FREE char *own_name = wrapping_name(site->location, site->entry);

    for (size_t i = 0; i < ARRAY_LEN(lists); i++)
        for (size_t j = 0; j < lists[i]->count; j++)
            if (!comes_from_user(policy, lists[i]->items[j].origin))
                check_path(site, lists[i]->items[j].source, lists[i] == &files->write, approved,
                           reach);
    if (!comes_from_user(policy, policy_origin(policy, "filesystem.workspace")))
        check_path(site, files->workspace, true, approved, reach);
    for (size_t i = 0; i < policy->env.count; i++) {
        const EnvRule *rule = &policy->env.items[i];

        if (comes_from_user(policy, rule->origin))
            continue;
        check_path(site, rule->file, false, approved, reach);
        /* What a variable for certificates names is shown to the server. */
        if (rule->value && policy->isolation.type != ISOLATION_CONTAINER &&
            variable_steering(rule->name) != STEERS_NOTHING)
            strlist_addf(reach, "it sets %s, which can show it files outside the project",
                         rule->name);
    }
    for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
        const char *origin = policy_origin(policy, keys[i]);

        if (strstr(origin, "--") && !comes_from_user(policy, origin))
            strlist_addf(reach, "it sets %s", origin);
    }
    /* Also a derived name: the project can copy the command line of one of the user's servers. */
    if (!text_equal(policy->name, own_name))
        strlist_addf(reach, "it gets the state and the config entry of the server %s",
                     policy->name);
    check_line(trial, reach);
}
