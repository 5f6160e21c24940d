#include "clients/proposal.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "clients/exposure.h"
#include "clients/steering.h"
#include "clients/trial.h"
#include "clients/vagueness.h"
#include "policy/env.h"

#define IF_YOU_TRUST "; if you have read the file and trust it, add --trust-project"

static void add_flag(Proposal *proposal, const char *flag, const char *value)
{
    strlist_add(&proposal->flags, flag);
    if (value)
        strlist_add(&proposal->flags, value);
}

static char *check_command(const Site *site, const Subject *subject)
{
    const char *command = site->entry->words.items[0];
    const char *vagueness = vagueness_find(site, &(Wrapping){0});
    AUTO_FREE char *path = site_path(site, command);

    if (vagueness)
        return xasprintf("%s" IF_YOU_TRUST, vagueness);
    /* Some clients split such a line themselves. It is not shown: it may hold a secret. */
    if (strpbrk(command, " \t\r\n") && (!path || access(path, F_OK) < 0))
        return xstrdup("its command is a whole line, or does not exist; put each argument in args");
    if (subject->kind == SUBJECT_ESCAPE)
        return xasprintf("it starts its server through %s, which cannot work in a sandbox",
                         subject->name);
    return NULL;
}

static char *check_steering(const Site *site, StrList *warnings)
{
    AUTO_STRLIST StrList names = {0};

    steering_find(site, site->is_trusted ? STEERS_MCPCAGE : STEERS_TOOLS, &names);

    AUTO_FREE char *all = strlist_join(&names, ", ");

    if (!site->is_trusted && names.count)
        return xasprintf("the project sets %s, which would act on mcpcage itself, outside the "
                         "sandbox" IF_YOU_TRUST,
                         all);
    if (names.count)
        strlist_addf(warnings, "it sets %s, which also acts on mcpcage itself, outside the sandbox",
                     all);
    return NULL;
}

/* Names only: the values stay where they are, and reach mcpcage as they reached the server. */
static char *pass_variables(const Entry *entry, Proposal *proposal)
{
    AUTO_STRLIST StrList names = {0};
    Error ignored;

    if (entry->env_file)
        add_flag(proposal, "--env-file", entry->env_file);
    entry_list_variables(entry, &names);
    for (size_t i = 0; i < entry->passed.count; i++)
        strlist_add_once(&names, entry->passed.items[i]);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];

        if (env_name_check(name, false, &ignored) < 0)
            return xasprintf("the variable '%.*s' cannot be passed on by name; set it with "
                             "--env-file, in an entry that you wrap by hand",
                             (int)strcspn(name, "="), name);
        if (!variable_is_set_inside(name))
            add_flag(proposal, "--env", name);
    }
    return NULL;
}

static void try_proposal(const Site *site, const Proposal *proposal, Trial *trial)
{
    AUTO_STRLIST StrList words = {0};

    strlist_add(&words, "--name");
    strlist_add(&words, proposal->name);
    for (size_t i = 0; i < proposal->flags.count; i++)
        strlist_add(&words, proposal->flags.items[i]);
    strlist_add(&words, "--");
    for (size_t i = 0; i < site->entry->words.count; i++)
        strlist_add(&words, site->entry->words.items[i]);
    trial_make(site, words.items, trial);
}

/* An image is known by the last part of its name, as in registry.example/github-mcp-server:1. */
static char *subject_name(const Subject *subject, const Trial *bare)
{
    const char *image = bare->policy ? bare->policy->isolation.image : NULL;

    if (subject->kind != SUBJECT_CONTAINER || !image)
        return xstrdup(subject->name);
    return xstrndup(path_name(image), strcspn(path_name(image), ":@"));
}

static bool accepts(const Site *site, const Grant *grant, GrantJudge *judge, void *context,
                    Proposal *proposal)
{
    if (!grant->doubt || judge(context, site, grant))
        return true;
    strlist_addf(&proposal->warnings, "left out %s %s: %s", grant->flag, grant->value,
                 grant->doubt);
    return false;
}

/* A project can give its own program any name, and the user's profile may grant anything. */
static void pick_profile(const Site *site, const Profiles *profiles, GrantJudge *judge,
                         void *context, Proposal *proposal)
{
    const Profile *profile = profiles_find(profiles, proposal->subject);
    Grant grant = {.flag = "--profile", .value = profile ? profile->name : NULL};

    for (const Profile *at = profile; at && !site->is_trusted; at = at->parent)
        if (at->file)
            grant.doubt = "a project's file asks for all that your own profile grants";
    if (accepts(site, &grant, judge, context, proposal))
        proposal->profile = profile;
}

static void find_grants(const Site *site, const Subject *subject, const Trial *bare,
                        Proposal *proposal, Grants *grants)
{
    if (proposal->profile) {
        add_flag(proposal, "--profile", proposal->profile->name);
        grants_from_profile(site, subject, proposal->profile, grants);
    } else if (subject->kind != SUBJECT_CONTAINER) {
        grants_guess(site, subject, bare->plan ? &bare->plan->mounts : NULL, grants);
    }
    if (subject->kind == SUBJECT_SHELL_LINE)
        strlist_add(&proposal->warnings, "paths in a shell's line are not granted; add --read or "
                                         "--write for them");
}

/* The innermost grant decides, so such a one would take writing away. */
static bool reads_in_written(const Grants *grants, const Grant *grant)
{
    for (const Grant *other = grants->items; other < grants->items + grants->count; other++)
        if (text_equal(grant->flag, "--read") && text_equal(other->flag, "--write") &&
            grant->real && other->real && !other->doubt && path_is_within(grant->real, other->real))
            return true;
    return false;
}

static void give(const Site *site, const Grants *grants, GrantJudge *judge, void *context,
                 Proposal *proposal, StrList *approved)
{
    bool needs_cwd = false;

    for (const Grant *grant = grants->items; grant < grants->items + grants->count; grant++) {
        if (!accepts(site, grant, judge, context, proposal))
            continue;
        needs_cwd |= grant->is_relative;
        if (!reads_in_written(grants, grant))
            add_flag(proposal, grant->flag, grant->value);
        if (grant->real)
            strlist_add(approved, grant->real);
    }
    if (needs_cwd)
        add_flag(proposal, "--cwd", ".");
    for (size_t i = 0; i < grants->warnings.count; i++)
        strlist_add(&proposal->warnings, grants->warnings.items[i]);
}

/* Some clients hand a server only a few variables. */
static void check_config_folder(const Policy *policy, Proposal *proposal)
{
    AUTO_FREE char *usual = path_join(policy->home, ".config/mcpcage");
    bool needs_folder = policy->config_file || (proposal->profile && proposal->profile->file);

    if (needs_folder && !text_equal(policy->config_folder, usual))
        strlist_addf(&proposal->warnings,
                     "its policy comes from %s, so the client must pass on XDG_CONFIG_HOME",
                     policy->config_folder);
}

/* A rule in the config file is the user's own wish, and is not ours to lift. */
static bool fails_with_our_host_rules(const Trial *trial)
{
    const Policy *policy = trial->policy;

    if (!policy || trial->plan || policy->network.mode != NETWORK_PARTIAL ||
        policy->network.denied_hosts.count)
        return false;
    for (size_t i = 0; i < policy->network.allowed_hosts.count; i++) {
        const char *origin = policy->network.allowed_hosts.items[i].origin;

        if (!text_starts_with(origin, "profile ") && !text_starts_with(origin, "--"))
            return false;
    }
    return true;
}

/* Only bubblewrap filters hosts. Where it cannot run, the choice is between a server whose files
 * are confined and one that is not confined at all. */
static void try_open_network(const Site *site, Proposal *proposal, Trial *trial)
{
    AUTO_PROPOSAL Proposal open = {.name = xstrdup(proposal->name)};
    AUTO_TRIAL Trial second = {0};

    for (char **flag = proposal->flags.items; flag && *flag; flag++) {
        if (text_equal(*flag, "--allow-host"))
            flag++;
        else if (!text_equal(*flag, "--allow-local"))
            strlist_add(&open.flags, *flag);
    }
    add_flag(&open, "--net", "full");
    try_proposal(site, &open, &second);
    if (!second.plan || plan_has_own_tree(second.plan))
        return;
    strlist_clear(&proposal->flags);
    proposal->flags = open.flags;
    open.flags = (StrList){0};
    trial_clear(trial);
    *trial = second;
    second = (Trial){0};
    strlist_add(&proposal->warnings,
                "its network stays open, since host rules need bubblewrap; once 'mcpcage doctor' "
                "finds that working, unwrap it and wrap it again");
}

static void try_without_browser(const Site *site, Proposal *proposal, Trial *trial)
{
    add_flag(proposal, "--no-browser", NULL);
    trial_clear(trial);
    try_proposal(site, proposal, trial);
    strlist_add(&proposal->warnings, "a link to log in is only shown, since the project's "
                                     "variables would reach your browser");
}

static char *check_result(const Site *site, const StrList *approved, Proposal *proposal)
{
    AUTO_TRIAL Trial trial = {0};
    AUTO_STRLIST StrList reach = {0};

    try_proposal(site, proposal, &trial);
    if (trial_steers_browser(site, &trial))
        try_without_browser(site, proposal, &trial);
    if (fails_with_our_host_rules(&trial))
        try_open_network(site, proposal, &trial);
    if (trial_is_unconfined(&trial))
        return xstrdup("its variables or your config file turn the sandbox off");
    if ((!trial.plan && !trial.failure_is_uncertain) || (!trial.policy && !site->is_trusted)) {
        AUTO_FREE char *failure = trial_failure(&trial);

        return xasprintf("it would not start: %s", failure);
    }
    trial_add_warnings(&trial, &proposal->warnings);
    if (!trial.policy)
        return NULL;
    if (!site->is_trusted)
        trial_find_reach(site, &trial, approved, &reach);
    if (reach.count)
        return xasprintf("%s" IF_YOU_TRUST, reach.items[0]);
    if (!site->is_trusted)
        exposure_find(site, &trial, &proposal->warnings);
    check_config_folder(trial.policy, proposal);
    proposal->policy = trial_describe(site, &trial);
    return NULL;
}

void proposal_make(const Site *site, const Profiles *profiles, GrantJudge *judge, void *context,
                   Proposal *proposal)
{
    __attribute__((cleanup(grants_clear))) Grants grants = {0};
    AUTO_SUBJECT Subject subject = subject_read(&site->entry->words);
    AUTO_STRLIST StrList approved = {0};
    AUTO_TRIAL Trial bare = {0};

    *proposal = (Proposal){.name = wrapping_name(site->location, site->entry)};
    proposal->obstacle = check_command(site, &subject) ?: check_steering(site, &proposal->warnings);
    if (proposal->obstacle)
        return;
    try_proposal(site, proposal, &bare);
    proposal->subject = subject_name(&subject, &bare);
    pick_profile(site, profiles, judge, context, proposal);
    find_grants(site, &subject, &bare, proposal, &grants);
    proposal->obstacle = TAKE_PTR(grants.obstacle);
    if (proposal->obstacle)
        return;
    give(site, &grants, judge, context, proposal, &approved);
    /* An engine's line names the variables that the container gets. */
    if (subject.kind != SUBJECT_CONTAINER)
        proposal->obstacle = pass_variables(site->entry, proposal);
    if (!proposal->obstacle)
        proposal->obstacle = check_result(site, &approved, proposal);
}

void proposal_clear(Proposal *proposal)
{
    free(proposal->obstacle);
    free(proposal->name);
    strlist_clear(&proposal->flags);
    free(proposal->subject);
    json_decref(proposal->policy);
    strlist_clear(&proposal->warnings);
    *proposal = (Proposal){0};
}
