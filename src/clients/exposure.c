#include "clients/exposure.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/runner.h"

enum {
    PLACEHOLDERS_MAX = 1000
};

/* The reasons of those parts of a program that are someone's work, and not a runtime. */
static const char *const SOURCES[] = {
    "the script",       "the module",          "its project", "the script that it launches",
    "a linked package", "an editable install", NULL,
};

/* A default value is left out: it may be a secret. */
static void add_placeholders(const Site *site, const char *text, StrList *found)
{
    for (; *text && found->count < PLACEHOLDERS_MAX; text++) {
        size_t length = placeholder_length(site->location->client, text);
        AUTO_FREE char *written = length ? xstrndup(text, length) : NULL;

        if (!written || !site_text_may_vary(site, written))
            continue;

        char *fallback = strstr(written, ":-");

        if (fallback)
            memcpy(fallback, "}", sizeof "}");
        strlist_add_once(found, written);
    }
}

static void find_values(const Site *site, const Policy *policy, StrList *warnings)
{
    const Entry *entry = site->entry;
    AUTO_STRLIST StrList names = {0};
    AUTO_STRLIST StrList found = {0};

    entry_list_variables(entry, &names);
    for (size_t i = 0; i < names.count; i++)
        add_placeholders(site, entry_variable(entry, names.items[i]), &found);
    for (size_t i = 0; i < entry->words.count; i++)
        add_placeholders(site, entry->words.items[i], &found);
    for (const EnvRule *rule = policy->env.items; rule < policy->env.items + policy->env.count;
         rule++)
        if (rule->name && !rule->value && !strlist_has(&names, rule->name))
            strlist_add_once(&found, rule->name);

    AUTO_FREE char *all = strlist_join(&found, ", ");

    if (found.count)
        strlist_addf(warnings, "the project's server gets your %s", all);
}

static void note_path(const Site *site, const char *path, const char *by, StrList *warnings)
{
    AUTO_FREE char *real = realpath(path, NULL);

    if (real && !site_project_holds(site, real))
        strlist_addf(warnings, "it gets %s, outside the project, as %s", real, by);
}

static void find_profile_paths(const Site *site, const PathRules *rules, StrList *warnings)
{
    for (const PathRule *rule = rules->items; rule < rules->items + rules->count; rule++)
        if (text_starts_with(rule->origin, "profile ") && !path_is_within(rule->source, "/etc") &&
            !path_is_within(rule->source, "/opt"))
            note_path(site, rule->source, "part of its profile", warnings);
}

/* The installer copies such a package, so it is among no mounts. */
static void find_local_packages(const Site *site, const Policy *policy, StrList *warnings)
{
    AUTO_RUNNER Runner runner = runner_parse(policy->command ?: "", &policy->args);

    for (size_t i = 0; runner_is_understood(&runner) && i < runner.specs.count; i++) {
        const char *written = runner.specs.items[i].path;
        AUTO_FREE char *path = written ? site_path(site, written) : NULL;

        if (path)
            note_path(site, path, "a package", warnings);
    }
}

void exposure_find(const Site *site, const Trial *trial, StrList *warnings)
{
    const Policy *policy = trial->policy;
    const Plan *plan = trial->plan;

    find_values(site, policy, warnings);
    find_profile_paths(site, &policy->filesystem.read, warnings);
    find_profile_paths(site, &policy->filesystem.write, warnings);
    find_profile_paths(site, &policy->filesystem.sockets, warnings);
    find_local_packages(site, policy, warnings);
    for (size_t i = 0; plan && i < plan->mounts.count; i++) {
        const Mount *mount = &plan->mounts.items[i];

        if (mount->role == ROLE_PROGRAM && mount->kind == MOUNT_BIND && mount->why &&
            text_is_one_of(mount->why, SOURCES))
            note_path(site, mount->source, mount->why, warnings);
    }
}
