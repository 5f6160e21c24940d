#include "gateway/recipe.h"

#include <fnmatch.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/expand.h"
#include "policy/load.h"
#include "policy/places.h"
#include "policy/spelling.h"

/* `run` reads these by itself, so they stay even if only another server names them. */
static const char *const COMMON_VARIABLES[] = {
    "PATH",         "HOME",     "USER",      "LOGNAME",  "TMPDIR", "TZ",
    "LANG",         "LANGUAGE", "LC_*",      "LOCALE_*", "XDG_*",  "DEBUG",
    "*_PROXY",      "*_CA_*",   "*CAINFO",   "*CAFILE",  "*_CERT", "*SSL_CERT_*",
    "*SSL_ROOTS*",  "DISPLAY",  "WAYLAND_*", "BROWSER",  "DBUS_*", "DOCKER_HOST",
    "NPM_CONFIG_*", "UV_*",     "PIP_*",     "*_DIR",    "*_HOME", "*_ROOT",
};

typedef struct {
    const GatewaySettings *settings;
    Places places;
    Config config;
} Loading;

static void loading_clear(Loading *loading)
{
    places_clear(&loading->places);
    config_clear(&loading->config);
}

static void add_expanded_names(const char *text, StrList *names)
{
    while (text && (text = strstr(text, "${"))) {
        text += strlen("${");
        strlist_take(names, xstrndup(text, strcspn(text, "}")));
    }
}

/* The variables of ours that a level reads. */
static void add_variables(const Level *level, StrList *names)
{
    for (const Setting *each = level->items; each < level->items + level->count; each++) {
        if (each->option->kind == KIND_ENV && each->text && !each->second)
            strlist_add(names, each->text);
        add_expanded_names(each->text, names);
        add_expanded_names(each->second, names);
    }
}

static bool is_common(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(COMMON_VARIABLES); i++)
        if (fnmatch(COMMON_VARIABLES[i], name, FNM_CASEFOLD) == 0)
            return true;
    for (size_t i = 0; i < option_count; i++)
        if (options[i].variable && text_equal(options[i].variable, name))
            return true;
    return false;
}

static void choose_environment(const Config *config, const ServerEntry *server,
                               const Policy *policy, StrList *environment)
{
    AUTO_STRLIST StrList own = {0};
    AUTO_STRLIST StrList claimed = {0};

    add_variables(&config->top, &own);
    add_variables(&config->defaults, &own);
    add_variables(&server->level, &own);
    for (size_t i = 0; i < policy->env.count; i++) /* A profile can add to them. */
        if (policy->env.items[i].name && !policy->env.items[i].value)
            strlist_add(&own, policy->env.items[i].name);
    for (size_t i = 0; i < config->servers.count; i++)
        add_variables(&config->servers.items[i].level, &claimed);
    strlist_add(&claimed, "NOTIFY_SOCKET");
    for (char **entry = environ; *entry; entry++) {
        AUTO_FREE char *name = xstrndup(*entry, strcspn(*entry, "="));

        if (!strlist_has(&claimed, name) || strlist_has(&own, name) || is_common(name))
            strlist_add(environment, *entry);
    }
}

static void hide(StrList *args, const char *path)
{
    strlist_take(args, xasprintf("--hide=%s", path));
}

static bool reads_env_file(const Policy *policy, const char *path)
{
    for (size_t i = 0; i < policy->env.count; i++)
        if (policy->env.items[i].file && text_equal(policy->env.items[i].file, path))
            return true;
    return false;
}

static void hide_env_files(const Level *level, const Policy *policy, StrList *args)
{
    for (const Setting *each = level->items; each < level->items + level->count; each++) {
        AUTO_FREE char *path = NULL;
        Error ignored; /* A path that cannot be worked out is read by nobody. */

        if (each->option->kind == KIND_ENV_FILES && each->text &&
            expand_path(level, each->option, each->text, policy->home, &path, &ignored) == 0 &&
            !reads_env_file(policy, path))
            hide(args, path);
    }
}

/* By its own name, which the plan follows anew for each sandbox: a rotation may move a link. */
static void hide_token(const char *token_file, StrList *args)
{
    AUTO_FREE char *parent = path_parent(token_file);
    AUTO_FREE char *folder = realpath(parent, NULL);
    AUTO_FREE char *named = folder ? path_join(folder, path_name(token_file)) : NULL;

    if (named)
        hide(args, named);
}

/* One that is absent cannot be hidden, so a neighbour with a write grant there could plant it. */
static int check_env_files(const Policy *policy, Error *err)
{
    for (size_t i = 0; i < policy->env.count; i++) {
        const EnvRule *rule = &policy->env.items[i];

        if (!rule->file || access(rule->file, R_OK) == 0)
            continue;
        error_fill_errno(err, "cannot read the env file %s (%s)", rule->file, rule->origin);
        return error_mend(err, "create it, or name only the other servers to serve");
    }
    return 0;
}

static int load_policy(Recipe *recipe, Policy **ret, Error *err)
{
    snapshot_adopt(&recipe->snapshot);

    int result = policy_load((int)recipe->run_args.count, recipe->run_args.items, ret, err);

    snapshot_adopt(NULL);
    return result;
}

static int make_recipe(const Loading *loading, const ServerEntry *server, Recipe *recipe,
                       Error *err)
{
    const GatewaySettings *settings = loading->settings;
    const ServerEntries *servers = &loading->config.servers;
    Policy *policy = NULL;

    recipe->name = xstrdup(server->name);
    recipe->snapshot = snapshot_make(&loading->config, server);
    strlist_add(&recipe->run_args, server->name);
    if (settings->store)
        strlist_addf(&recipe->run_args, "--store=%s", settings->store);
    if (settings->verbose)
        strlist_add(&recipe->run_args, "--verbose");
    if (load_policy(recipe, &policy, err) < 0)
        return -1;
    recipe->store = xstrdup(policy->store);
    recipe->holds_port = policy->network.mode != NETWORK_FULL && policy->network.publish.count > 0;
    if (settings->token_file)
        hide_token(settings->token_file, &recipe->run_args);
    for (size_t i = 0; i < servers->count; i++)
        hide_env_files(&servers->items[i].level, policy, &recipe->run_args);
    choose_environment(&loading->config, server, policy, &recipe->environment);

    int result = check_env_files(policy, err);

    policy_free(policy);
    return result;
}

static int read_file(Loading *loading, Error *err)
{
    AUTO_PROBLEMS Problems problems = {0};
    AUTO_FREE char *path = NULL;

    if (places_find(&loading->places, err) < 0 ||
        places_find_config(&loading->places, loading->settings->config, &path, err) < 0)
        return -1;
    if (!path) {
        error_fill(err, ENOENT, "there is no config file at %s/config.yaml",
                   loading->places.config_folder);
        return error_mend(err, "list the servers there, or name another file with --config");
    }
    config_read(path, &loading->config, &problems);
    if (problems_first(&problems, err) < 0)
        return -1;
    if (loading->config.servers.count > 0)
        return 0;
    error_fill(err, ENOENT, "%s has no servers", path);
    return error_mend(err, "add each below 'servers:', with its command");
}

static int check_names(const Loading *loading, Error *err)
{
    const StrList *wanted = &loading->settings->names;
    AUTO_STRLIST StrList known = {0};

    for (size_t i = 0; i < loading->config.servers.count; i++)
        strlist_add(&known, loading->config.servers.items[i].name);
    for (size_t i = 0; i < wanted->count; i++) {
        if (strlist_has(&known, wanted->items[i]))
            continue;
        error_fill(err, ENOENT, "%s has no server '%s'", loading->config.path, wanted->items[i]);
        return spelling_mend(err, wanted->items[i], &known, "its servers are");
    }
    return 0;
}

int recipes_load(const GatewaySettings *settings, Recipes *ret, Error *err)
{
    __attribute__((cleanup(loading_clear))) Loading loading = {.settings = settings};
    __attribute__((cleanup(recipes_clear))) Recipes recipes = {0};

    if (read_file(&loading, err) < 0 || check_names(&loading, err) < 0)
        return -1;
    for (size_t i = 0; i < loading.config.servers.count; i++) {
        const ServerEntry *server = &loading.config.servers.items[i];

        if ((settings->names.count == 0 || strlist_has(&settings->names, server->name)) &&
            make_recipe(&loading, server, LIST_APPEND(&recipes), err) < 0)
            return -1;
    }
    *ret = recipes;
    recipes = (Recipes){0};
    return 0;
}

void recipe_clear(Recipe *recipe)
{
    free(recipe->name);
    free(recipe->store);
    snapshot_clear(&recipe->snapshot);
    strlist_clear(&recipe->run_args);
    strlist_clear(&recipe->environment);
    *recipe = (Recipe){0};
}

void recipes_clear(Recipes *recipes)
{
    for (size_t i = 0; i < recipes->count; i++)
        recipe_clear(&recipes->items[i]);
    free(recipes->items);
    *recipes = (Recipes){0};
}
