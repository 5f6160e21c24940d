#include "policy/container/settle.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/apply.h"
#include "policy/container/line.h"
#include "policy/expand.h"
#include "policy/isolation.h"
#include "policy/load.h"
#include "policy/merge.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum {
    MAX_ENV_FILE = 4 << 20,
    STEM_MAX_BYTES = 40
};

void line_extras_clear(LineExtras *extras)
{
    free(extras->engine_folder);
    free(extras->name);
    for (Sharing what = 0; what < SHARE_COUNT; what++)
        free(extras->shares[what]);
    free(extras->network);
    strlist_clear(&extras->name_service);
    for (size_t i = 0; i < extras->volumes.count; i++) {
        free(extras->volumes.items[i].name);
        free(extras->volumes.items[i].target);
        free(extras->volumes.items[i].origin);
    }
    free(extras->volumes.items);
    free(extras->ports.items);
    *extras = (LineExtras){0};
}

/* Whether a grant of `path` is meant to reach an engine's socket. */
static bool leads_to_engine(const char *path)
{
    static const char *const names[] = {"docker.sock", "podman.sock", NULL};
    static const char *const below[] = {"docker.sock", "podman.sock", "podman/podman.sock",
                                        "desktop/docker.sock", "run/docker.sock"};
    bool found = text_is_one_of(path_name(path), names);

    for (size_t i = 0; !found && i < ARRAY_LEN(below); i++) {
        AUTO_FREE char *socket = path_join(path, below[i]);

        found = access(socket, F_OK) == 0;
    }
    return found || path_is_within("/run", path) || text_equal(path, "/var/run");
}

static bool names_engine(const EnvRule *rule)
{
    static const char *const names[] = {"DOCKER_HOST", "DOCKER_CONTEXT", "CONTAINER_HOST", NULL};
    __attribute__((cleanup(env_rules_clear))) EnvRules rules = {0};
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    Error ignored; /* The plan reads the file again, and reports it. */

    if (!rule->file)
        return text_is_one_of(rule->name, names);
    if (file_read(AT_FDCWD, rule->file, MAX_ENV_FILE, &text, &size, &ignored) < 0)
        return false;
    (void)env_file_parse(text, size, rule->file, &rules, &ignored);
    explicit_bzero(text, size);
    for (size_t i = 0; i < rules.count; i++)
        if (text_is_one_of(rules.items[i].name, names))
            return true;
    return false;
}

/* A policy that gives the command a way to an engine means the client itself to be the server. */
static bool grants_engine(const Policy *policy)
{
    const FilesystemPolicy *files = &policy->filesystem;
    const PathRules *lists[] = {&files->sockets, &files->read, &files->write};

    for (size_t list = 0; policy->allow_unsafe && list < ARRAY_LEN(lists); list++)
        for (size_t i = 0; i < lists[list]->count; i++)
            if (leads_to_engine(lists[list]->items[i].source))
                return true;
    for (size_t i = 0; i < policy->env.count; i++)
        if (names_engine(&policy->env.items[i]))
            return true;
    return false;
}

/* `plain` is the policy with the line as its command, and `holder` the level of that. */
static bool is_meant_as_line(const Policy *plain, const Level *const *levels, size_t count,
                             size_t holder)
{
    size_t chooser = level_with(levels, count, "isolation.type");

    if (!plain->command || !line_prefix_length(plain->command, &plain->args))
        return false;
    if (plain->isolation.type == ISOLATION_CONTAINER)
        return true;
    if (plain->isolation.type == ISOLATION_NONE || (chooser < count && chooser >= holder))
        return false;
    return !grants_engine(plain);
}

static void merge_line(Policy *policy, const Policy *plain, const Level *const *levels,
                       size_t count, size_t holder, Problems *problems)
{
    __attribute__((cleanup(line_clear)))
    Line line = {.extras = &policy->isolation.line, .warnings = &policy->warnings};
    AUTO_FREE const Level **all = xcalloc(count + 1, sizeof(const Level *));
    Error err;

    if (line_read(plain->command, &plain->args, &line, &err) < 0) {
        if (levels[holder]->source == SOURCE_FILE)
            error_add_context(&err, "%s", policy_origin(plain, "command"));
        problems_add(problems, &err);
    }
    line.level.keeps_references = line.command.keeps_references = levels[holder]->keeps_references;
    if (plain->command[0] == '/')
        line.extras->engine_folder = path_parent(plain->command);
    for (size_t i = 0; i < count; i++)
        all[i + (i >= holder)] = levels[i];
    all[holder] = &line.level;
    policy_merge(policy, all, count + 1, problems);
    option_reset(policy, option_by_key("command"));
    option_reset(policy, option_by_key("args"));
    for (size_t i = 0; i < line.command.count; i++)
        if (setting_apply(policy, &line.command, &line.command.items[i], &err) < 0)
            problems_add(problems, &err);
}

static void release_policy(Policy **policy)
{
    policy_free(*policy);
}

void policy_merge_with_line(Policy *policy, const Level *const *levels, size_t count,
                            Problems *problems)
{
    size_t holder = level_with(levels, count, "command");
    const Setting *command =
        holder < count ? level_find(levels[holder], option_by_key("command")) : NULL;
    __attribute__((cleanup(release_policy))) Policy *plain = NULL;
    AUTO_PROBLEMS Problems found_again = {0};

    if (command && command->text &&
        (text_ends_with(command->text, "docker") || text_ends_with(command->text, "podman"))) {
        plain = policy_new(policy->home);
        plain->config_folder = xstrdup(policy->config_folder);
        policy_merge(plain, levels, count, &found_again);
    }
    if (plain && is_meant_as_line(plain, levels, count, holder))
        merge_line(policy, plain, levels, count, holder, problems);
    else
        policy_merge(policy, levels, count, problems);
}

static void set_default(Policy *policy, const char *key, const char *text, const char *origin)
{
    AUTO_LEVEL Level level = {.source = SOURCE_BUILT_IN};
    Error impossible;

    if (!text_equal(policy_origin(policy, key), ORIGIN_DEFAULT))
        return;
    level_add(&level, option_by_key(key), text, origin);
    (void)setting_apply(policy, &level, &level.items[0], &impossible);
}

/* The word is not shown: after `-e TOKEN VALUE`, it is the value. */
static int check_word(const Policy *policy, const char *key, const char *word, const char *example,
                      Error *err)
{
    if (!word ||
        (strspn(word, LETTERS_AND_DIGITS) && !word[strspn(word, LETTERS_AND_DIGITS "._-/:@")]))
        return 0;
    error_fill(err, EINVAL, "%s: %s has a character that cannot be in one",
               policy_origin(policy, key), key);
    return error_mend(err, "write one such as %s", example);
}

static int check_line_network(const Policy *policy, Error *err)
{
    const LineExtras *line = &policy->isolation.line;
    const char *mode_origin = policy_origin(policy, "network.mode");
    const char *shared = line->shares[SHARE_NETWORK];

    if (shared && policy->network.mode == NETWORK_FULL &&
        (policy->network.publish.count || policy->bind_low_ports)) {
        error_fill(err, EINVAL, "%s: published and low ports need a network of the server's own",
                   shared);
        return error_mend(err, "leave out the one or the other");
    }
    if (policy->network.mode == NETWORK_FULL)
        return 0;
    if (shared || line->name_service.count) {
        error_fill(err, EINVAL, "%s needs the network mode full, and %s sets another",
                   shared ?: line->name_service.items[0], mode_origin);
        return error_mend(err, "leave out the one or the other");
    }
    if (!line->ports.count)
        return 0;
    error_fill(err, EINVAL, "a port keeps its number in this network mode (%s)", mode_origin);
    return error_mend(err, "write -p %u:%u", line->ports.items[0].inside,
                      line->ports.items[0].inside);
}

void container_settle(Policy *policy, Problems *problems)
{
    const IsolationPolicy *isolation = &policy->isolation;
    bool is_fallback = strlist_has(&isolation->fallback, "container");
    Error err;

    if (isolation->image && !is_fallback && isolation->type != ISOLATION_NONE)
        set_default(policy, "isolation.type", "container",
                    policy_origin(policy, "isolation.image"));
    if (isolation->type == ISOLATION_CONTAINER) {
        /* The engine's cap on CPU holds from the first instruction. */
        set_default(policy, "timeouts.startup", "30s", "default for containers");
    } else if (isolation->image && !is_fallback) {
        strlist_addf(&policy->warnings, "isolation.image (%s) has no effect: the type is %s (%s)",
                     policy_origin(policy, "isolation.image"), ISOLATION_NAMES[isolation->type],
                     policy_origin(policy, "isolation.type"));
    }
    if (check_word(policy, "isolation.image", isolation->image, "mcp/time:latest", &err) < 0 ||
        check_word(policy, "isolation.platform", isolation->platform, "linux/amd64", &err) < 0 ||
        check_line_network(policy, &err) < 0)
        problems_add(problems, &err);
}

/* A line's --name is only the stem, so that a pasted line cannot pick another server's state. The
 * tag is left out, so that the state outlives an upgrade. */
char *server_name_for_image(const Policy *policy)
{
    const char *image = policy->isolation.image;
    AUTO_FREE char *whole = xstrndup(image, strcspn(image, "@"));
    char *last = (char *)path_name(whole);
    const char *given = policy->isolation.line.name ?: "";
    uint64_t hash = text_hash_word(TEXT_HASH_START, "image");

    if (!text_starts_with(whole, "sha256:"))
        last[strcspn(last, ":")] = '\0';
    hash =
        text_hash_word(text_hash_word(text_hash_word(hash, whole), given), policy->command ?: "");
    for (size_t i = 0; i < policy->args.count; i++)
        hash = text_hash_word(hash, policy->args.items[i]);

    AUTO_FREE char *stem = xstrndup(*given ? given : last, STEM_MAX_BYTES);

    return xasprintf("%s-%08" PRIx32, server_name_is_valid(stem) ? stem : "image",
                     (uint32_t)(hash ^ hash >> 32));
}
