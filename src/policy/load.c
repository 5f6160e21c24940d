#include "policy/load.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/config.h"
#include "policy/container/settle.h"
#include "policy/expand.h"
#include "policy/merge.h"
#include "policy/name.h"
#include "policy/places.h"
#include "policy/snapshot.h"
#include "policy/spelling.h"

/* Everything that a policy is made from. */
typedef struct {
    Places places;
    Level flags, variables;
    Operand operand;
    Config config;
    Problems problems;
} Sources;

static void sources_clear(Sources *sources)
{
    places_clear(&sources->places);
    level_clear(&sources->flags);
    level_clear(&sources->variables);
    config_clear(&sources->config);
    problems_clear(&sources->problems);
}

#define AUTO_SOURCES __attribute__((cleanup(sources_clear)))

static const char *flag_value(const Sources *sources, const char *key)
{
    const Setting *setting = level_find(&sources->flags, option_by_key(key));

    return setting ? setting->text : NULL;
}

static bool flags_give_program(const Sources *sources)
{
    return flag_value(sources, "command") || flag_value(sources, "isolation.image");
}

/* What is wrong within the file goes to sources->problems. */
static int read_config(Sources *sources, const char *flag, Error *err)
{
    AUTO_FREE char *path = NULL;

    if (snapshot_read_adopted(&sources->config))
        return 0;
    if (places_find_config(&sources->places, flag, &path, err) < 0)
        return -1;
    if (path)
        config_read(path, &sources->config, &sources->problems);
    return 0;
}

static Policy *merge_sources(const Sources *sources, const ServerEntry *server, Problems *problems)
{
    static const Level no_entry;
    const Level *levels[] = {&sources->config.top, &sources->config.defaults, &sources->variables,
                             server ? &server->level : &no_entry, &sources->flags};
    Policy *policy = policy_new(sources->places.home);

    policy->config_folder = xstrdup(sources->places.config_folder);
    policy_merge_with_line(policy, levels, ARRAY_LEN(levels), problems);
    policy->default_store = xstrdup(sources->places.default_store);
    if (!policy->store)
        policy->store = xstrdup(policy->default_store);
    free(policy->config_file);
    policy->config_file = sources->config.path ? xstrdup(sources->config.path) : NULL;
    return policy;
}

static int unknown_server_after_env(Error *err)
{
    error_fill(err, POLICY_WRONG_USAGE, "the argument that follows --env NAME names no server");
    return error_mend(err, "write --env NAME=VALUE, and end with '-- COMMAND [ARG...]' or the name "
                           "of a configured server");
}

static int unknown_server(const Sources *sources, const char *name, Error *err)
{
    const Config *config = &sources->config;
    AUTO_STRLIST StrList names = {0};

    if (sources->operand.may_be_secret)
        return unknown_server_after_env(err);
    for (size_t i = 0; i < config->servers.count; i++)
        strlist_add(&names, config->servers.items[i].name);
    if (config->path)
        error_fill(err, ENOENT, "%s has no server '%s'", config->path, name);
    else
        error_fill(err, ENOENT, "no server '%s': there is no config file at %s/config.yaml", name,
                   sources->places.config_folder);
    if (spelling_nearest(name, &names))
        return spelling_mend(err, name, &names, "");

    AUTO_FREE char *all = strlist_join(&names, ", ");

    return error_mend(err, "to run a command, put '--' before it%s%s",
                      names.count ? "; the file's servers are " : "", all);
}

static int read_flags(Sources *sources, int argc, char **argv, Error *err)
{
    if (level_from_flags(argc, argv, &sources->flags, &sources->operand, err) < 0)
        return -1;

    const char *server = sources->operand.text;
    const char *name = flag_value(sources, "name");

    if (server && name && !text_equal(server, name)) {
        error_fill(err, POLICY_WRONG_USAGE, "both --name and an argument name the server");
        return error_mend(err, "leave one out, or put '--' before a command");
    }
    if (server && server_name_check(server, err) < 0) {
        if (sources->operand.may_be_secret)
            return unknown_server_after_env(err);
        err->code = POLICY_WRONG_USAGE;
        return error_mend(err, "to run a command, put '--' before it");
    }
    if (server)
        level_add(&sources->flags, option_by_key("name"), server, "command line");
    else if (!name && !flags_give_program(sources)) {
        error_fill(err, POLICY_WRONG_USAGE, "no command was given");
        return error_mend(err,
                          "end with '-- COMMAND [ARG...]', or the name of a configured server");
    }
    return 0;
}

static char *name_from_command(const Policy *policy)
{
    if (policy_runs_image(policy))
        return server_name_for_image(policy);

    AUTO_FREE char *cwd = policy->cwd ? xstrdup(policy->cwd) : getcwd(NULL, 0);

    /* A working folder that was removed holds no script. */
    return server_name_for_command(policy->command, &policy->args, cwd ? cwd : "/");
}

static int complete(Policy *policy, Error *err)
{
    if (!policy->command && !policy->name && !policy_runs_image(policy)) {
        error_fill(err, EINVAL, "an image with no command needs the isolation type container");
        return error_mend(err, "add --isolation container");
    }
    if (!policy->command && !policy_runs_image(policy)) {
        error_fill(err, EINVAL, "the server '%s' has no command in %s", policy->name,
                   policy->config_file);
        return error_mend(err, "add one, or write --name %s -- COMMAND", policy->name);
    }
    if (!policy->name)
        policy->name = name_from_command(policy);
    policy->network.has_callback = policy->requires_oauth;
    return 0;
}

static void leave_out_environment(Sources *sources)
{
    level_clear(&sources->variables);
    sources->config.top.keeps_references = sources->config.defaults.keeps_references = true;
    for (size_t i = 0; i < sources->config.servers.count; i++)
        sources->config.servers.items[i].level.keeps_references = true;
}

static int load(int argc, char **argv, bool is_portable, Policy **ret, Error *err)
{
    AUTO_SOURCES Sources sources = {0};

    if (read_flags(&sources, argc, argv, err) < 0 || places_find(&sources.places, err) < 0 ||
        level_from_variables(&sources.variables, err) < 0 ||
        read_config(&sources, flag_value(&sources, "config"), err) < 0 ||
        problems_first(&sources.problems, err) < 0)
        return -1;
    if (is_portable)
        leave_out_environment(&sources);

    const ServerEntries *servers = &sources.config.servers;
    const char *name = flag_value(&sources, "name");
    const ServerEntry *server = name ? config_find_server(&sources.config, name) : NULL;

    if (name && !server && !flags_give_program(&sources))
        return unknown_server(&sources, name, err);

    Policy *policy = merge_sources(&sources, server, &sources.problems);

    for (size_t i = 0; i < servers->count; i++)
        if (&servers->items[i] != server)
            level_validate(&servers->items[i].level, policy->home, &sources.problems);
    if (problems_first(&sources.problems, err) < 0 || complete(policy, err) < 0) {
        policy_free(policy);
        return -1;
    }
    *ret = policy;
    return 0;
}

int policy_load(int argc, char **argv, Policy **ret, Error *err)
{
    return load(argc, argv, false, ret, err);
}

int policy_load_portable(int argc, char **argv, Policy **ret, Error *err)
{
    return load(argc, argv, true, ret, err);
}

int policy_find_store(const char *store_flag, const char *config_flag, char **ret, Error *err)
{
    const Option *option = option_by_key("store");
    const char *variable = getenv(option->variable);
    AUTO_SOURCES Sources sources = {.flags.source = SOURCE_FLAGS};
    const Level *level = &sources.flags;

    if (places_find(&sources.places, err) < 0)
        return -1;
    if (store_flag) {
        level_add(&sources.flags, option, store_flag, option->flag);
    } else if (variable && *variable) {
        level_add(&sources.flags, option, variable, option->variable);
    } else {
        level = &sources.config.top;
        if (read_config(&sources, config_flag, err) < 0)
            return -1;
        /* A slip in some server's entry must not keep the user from stopping a server. */
        if (!sources.config.is_readable && problems_first(&sources.problems, err) < 0)
            return error_mend(err, "mend the file, or name the store with --store");
    }

    const Setting *setting = level_find(level, option);

    if (!setting)
        *ret = xstrdup(sources.places.default_store);
    else if (expand_path(level, option, setting->text, sources.places.home, ret, err) < 0)
        return level_blame(level, setting, err);
    return 0;
}

static char *name_despite_faults(Sources *sources)
{
    const Operand *operand = &sources->operand;
    const char *name = flag_value(sources, "name");

    /* Where the file does not vouch for it, the operand may be a command or a flag's value. */
    if (!name && operand->text &&
        (config_find_server(&sources->config, operand->text) ||
         (operand->is_last && !operand->may_be_secret)))
        name = operand->text;
    if (name)
        return server_name_is_valid(name) ? xstrdup(name) : NULL;
    if (!flags_give_program(sources))
        return NULL;

    Policy *policy = merge_sources(sources, NULL, &sources->problems);
    char *made_up = policy->command || policy_runs_image(policy) ? name_from_command(policy) : NULL;

    policy_free(policy);
    return made_up;
}

bool policy_locate(int argc, char **argv, char **ret_name, char **ret_store)
{
    AUTO_SOURCES Sources sources = {0};
    Error ignored;

    (void)level_from_flags(argc, argv, &sources.flags, &sources.operand, &ignored);
    if (places_find(&sources.places, &ignored) < 0)
        return false;

    const char *config_flag = flag_value(&sources, "config");

    (void)read_config(&sources, config_flag, &ignored);

    AUTO_FREE char *name = name_despite_faults(&sources);

    if (!name ||
        policy_find_store(flag_value(&sources, "store"), config_flag, ret_store, &ignored) < 0)
        return false;
    *ret_name = TAKE_PTR(name);
    return true;
}

static void check_entry(const Sources *sources, const ServerEntry *server, PolicyVisitor *visit,
                        void *context, Problems *problems)
{
    Policy *policy = merge_sources(sources, server, problems);

    if (server)
        policy->name = xstrdup(server->name);
    visit(context, policy, problems);
    policy_free(policy);
}

int policy_check_file(const char *path, PolicyVisitor *visit, void *context, Problems *problems,
                      Error *err)
{
    AUTO_SOURCES Sources sources = {0};
    const ServerEntries *servers = &sources.config.servers;

    if (places_find(&sources.places, err) < 0 || read_config(&sources, path, err) < 0)
        return -1;
    if (!sources.config.path && !sources.problems.count) {
        error_fill(err, ENOENT, "there is no config file at %s/config.yaml",
                   sources.places.config_folder);
        return error_mend(err, "name one: mcpcage check FILE");
    }
    for (size_t i = 0; i < sources.problems.count; i++)
        problems_add(problems, &sources.problems.items[i]);
    if (!servers->count)
        check_entry(&sources, NULL, visit, context, problems);
    else
        level_validate(&sources.config.defaults, sources.places.home, problems);
    for (size_t i = 0; i < servers->count && !problems_full(problems); i++)
        check_entry(&sources, &servers->items[i], visit, context, problems);
    return 0;
}
