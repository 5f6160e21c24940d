/* npm and pnpm read their own files. This finds what those refer to, and what in them is secret. */
#include <ctype.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "packages/settings.h"
#include "policy/spec.h"

static char *trimmed(const char *text, size_t length)
{
    size_t start = strspn(text, " \t\"'");

    while (length > start && strchr(" \t\"'", text[length - 1]))
        length--;
    return xstrndup(text + start, length > start ? length - start : 0);
}

char *npmrc_expand(const Gatherer *gatherer, const char *text)
{
    static const char *const sandboxs_own[] = {"HOME", "PATH", "TMPDIR", "NODE_OPTIONS", NULL};
    AUTO_STRLIST StrList pieces = {0};

    for (const char *start; (start = strstr(text, "${")) && strchr(start, '}');
         text = strchr(start, '}') + 1) {
        AUTO_FREE char *name = xstrndup(start + 2, strcspn(start + 2, "}?:-"));
        const char *value = gather_lookup(gatherer, name);

        strlist_take(&pieces, xstrndup(text, (size_t)(start - text)));
        strlist_add(&pieces, value ?: "");
        if (value && !text_is_one_of(name, sandboxs_own))
            strlist_addf(&gatherer->settings->env, "%s=%s", name, value);
    }
    strlist_add(&pieces, text);
    return strlist_join(&pieces, "");
}

/* As npm reads a variable's name: NPM_CONFIG_STRICT_SSL is strict-ssl. */
static char *usual_spelling(const char *key)
{
    char *copy = xstrdup(key);

    for (char *at = copy; *at; at++)
        *at = (char)(*at == '_' && at > copy && at[-1] != ':' && copy[0] != '@'
                         ? '-'
                         : tolower((unsigned char)*at));
    return copy;
}

/* The value, if `line` is `key`, then `sign`, then that. */
static const char *value_in(const char *line, const char *key, const char *sign)
{
    return text_starts_with(line, key) && text_starts_with(line + strlen(key), sign)
               ? line + strlen(key) + strlen(sign)
               : NULL;
}

const char *npm_setting(const Settings *settings, const char *key)
{
    const char *value = NULL;

    for (size_t i = settings->public_npmrc.count; !value && i-- > 0;)
        value = value_in(settings->public_npmrc.items[i], key, "=");
    return value ?: "";
}

void npm_setting_list(const Settings *settings, const char *key, StrList *items)
{
    for (size_t i = 0; i < settings->public_npmrc.count; i++) {
        const char *line = settings->public_npmrc.items[i];
        const char *whole = value_in(line, key, "=");

        if (whole)
            strlist_clear(items);
        strlist_split(items, whole ?: value_in(line, key, "[]=") ?: "", ", \n");
    }
}

bool npm_setting_is_on(const Settings *settings, const char *key)
{
    static const char *const off[] = {"", "false", "0", "null", "undefined", NULL};

    return !text_is_one_of(npm_setting(settings, key), off);
}

bool npmrc_is_public(const char *name)
{
    static const char *const keys[] = {"registry",
                                       "strict-ssl",
                                       "ca",
                                       "cafile",
                                       "offline",
                                       "tag",
                                       "before",
                                       "min-release-age",
                                       "min-release-age-exclude",
                                       "engine-strict",
                                       "legacy-peer-deps",
                                       "ignore-scripts",
                                       "ignore-dep-scripts",
                                       "strict-allow-scripts",
                                       "dangerously-allow-all-scripts",
                                       "block-exotic-subdeps",
                                       NULL};
    const char *last = strrchr(name, ':') ? strrchr(name, ':') + 1 : name;

    return name[0] != '/' && (text_is_one_of(last, keys) || text_starts_with(name, "allow-") ||
                              text_starts_with(name, "trust-policy") ||
                              text_starts_with(name, "minimum-release-age"));
}

/* Line breaks part the items of a list in a variable. A certificate has them too: real ones in a
 * variable, and escaped ones in a file. */
static void add_public(StrList *npmrc, const char *key, const char *name, const char *value)
{
    AUTO_STRLIST StrList lines = {0};

    strlist_split(&lines, value, "\r\n");
    if (lines.count > 1 && !text_equal(name, "ca")) {
        for (size_t i = 0; i < lines.count; i++)
            strlist_addf(npmrc, "%s%s=%s", name, i ? "[]" : "", lines.items[i]);
        return;
    }

    AUTO_FREE char *line = strlist_join(&lines, "\\n");
    const char *quote = strstr(line, "\\n") ? "\"" : "";

    strlist_addf(npmrc, "%s=%s%s%s", key, quote, line, quote);
}

bool npmrc_gather_setting(const Gatherer *gatherer, const char *key, const char *value)
{
    static const char *const secret[] = {"_auth", "_authtoken", "_password", "key", NULL};
    Settings *settings = gatherer->settings;
    AUTO_FREE char *spelt = usual_spelling(key);
    AUTO_FREE char *name = xstrndup(spelt, strlen(spelt) - (text_ends_with(spelt, "[]") ? 2 : 0));
    const char *last = strrchr(name, ':') ? strrchr(name, ':') + 1 : name;
    AUTO_FREE char *path = gather_path(gatherer, value);
    AUTO_FREE char *bare = without_credentials(path);

    if (text_ends_with(name, "proxy"))
        gather_proxy(gatherer, value);
    else
        gather_addresses(gatherer, value, text_equal(last, "registry"));
    if (text_equal(last, "registry"))
        gather_registry(gatherer);
    if (text_is_one_of(last, secret))
        gather_secret(gatherer, value);
    if (text_equal(last, "certfile"))
        gather_file(gatherer, path);
    if (text_equal(last, "keyfile"))
        gather_key_file(gatherer, path);
    if (text_equal(last, "cafile") && gather_file(gatherer, path))
        strlist_add_once(&settings->public_files, path);
    if (text_equal(name, "global-pnpmfile") && gatherer->request->runner.tool == RUNNER_PNPM)
        settings->has_pnpm_hooks = true;
    if (!npmrc_is_public(name) || text_is_one_of(last, secret))
        return false;
    add_public(&settings->public_npmrc, spelt, name, bare);
    return true;
}

typedef struct {
    const char *path;
    StrList keys, values;
} Npmrc;

static void npmrc_clear(Npmrc *npmrc)
{
    strlist_clear(&npmrc->keys);
    strlist_clear(&npmrc->values);
}

#define AUTO_NPMRC __attribute__((cleanup(npmrc_clear)))

/* Without its quotes, or else without its comment. */
static char *bare_value(const char *text)
{
    const char *start = text + strspn(text, " \t");
    const char *end = *start && strchr("\"'", *start) ? strchr(start + 1, *start) : NULL;

    return trimmed(start, end ? (size_t)(end - start) : strcspn(start, "#;"));
}

static Npmrc read_npmrc(const Gatherer *gatherer, const char *path)
{
    AUTO_FREE char *text = path ? gather_text(gatherer, path) : NULL;
    AUTO_STRLIST StrList lines = {0};
    Npmrc npmrc = {.path = path};

    strlist_split(&lines, text ?: "", "\r\n");
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i] + strspn(lines.items[i], " \t");
        const char *equals = strchr(line, '=');

        if (strchr("#;", line[0]))
            continue;

        AUTO_FREE char *key = trimmed(line, equals ? (size_t)(equals - line) : strcspn(line, "#;"));
        AUTO_FREE char *value = equals ? bare_value(equals + 1) : xstrdup("true");

        strlist_take(&npmrc.keys, npmrc_expand(gatherer, key));
        strlist_take(&npmrc.values, npmrc_expand(gatherer, value));
    }
    return npmrc;
}

static void gather_npmrc(const Gatherer *gatherer, const Npmrc *npmrc)
{
    const Gatherer in_file = gatherer_for(gatherer, npmrc->path);
    size_t secrets_before = gatherer->settings->secrets.count;

    for (size_t i = 0; i < npmrc->keys.count; i++)
        npmrc_gather_setting(&in_file, npmrc->keys.items[i], npmrc->values.items[i]);
    gather_note_exposure(gatherer, npmrc->path, secrets_before);
}

static void gather_npmrc_at(const Gatherer *gatherer, const char *path)
{
    AUTO_NPMRC Npmrc npmrc = read_npmrc(gatherer, path);

    gather_npmrc(gatherer, &npmrc);
}

/* From npm's variable for `key`, else from the first of `files` that has it, else NULL. */
static char *path_set_for(const Gatherer *gatherer, const char *key, const Npmrc *files,
                          size_t count)
{
    AUTO_FREE char *variable = xasprintf("npm_config_%s", key);
    const char *value = gather_lookup(gatherer, variable);

    for (char *at = variable; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    value = value && *value ? value : gather_lookup(gatherer, variable);
    for (const Npmrc *file = files; file < files + count; file++)
        for (size_t i = file->keys.count; !(value && *value) && i-- > 0;)
            value = text_equal(file->keys.items[i], key) ? file->values.items[i] : NULL;
    return value && *value ? gather_path(gatherer, value) : NULL;
}

/* `files` are the user's and npm's built-in one. */
static char *find_global(const Gatherer *gatherer, const Npmrc files[2])
{
    AUTO_FREE char *bin = path_parent(gatherer->request->node ?: "/usr/bin/node");
    AUTO_FREE char *of_node = path_parent(bin);
    AUTO_FREE char *prefix = path_set_for(gatherer, "prefix", files, 2);

    return path_set_for(gatherer, "globalconfig", files, 2)
               ?: path_join(prefix ?: getenv("PREFIX") ?: of_node, "etc/npmrc");
}

static char *find_users(const Gatherer *gatherer)
{
    static const char *const of_pnpm[] = {"pnpm_config_npmrc_auth_file",
                                          "PNPM_CONFIG_NPMRC_AUTH_FILE", "pnpm_config_userconfig",
                                          "PNPM_CONFIG_USERCONFIG"};

    for (size_t i = 0; gatherer->request->runner.tool == RUNNER_PNPM && i < ARRAY_LEN(of_pnpm);
         i++) {
        const char *path = gather_lookup(gatherer, of_pnpm[i]);

        if (path && *path)
            return gather_path(gatherer, path);
    }
    return path_set_for(gatherer, "userconfig", NULL, 0) ?: gather_path(gatherer, "~/.npmrc");
}

static char *find_built_in(const Request *request)
{
    AUTO_FREE char *program = request->runner.tool == RUNNER_NPM && request->manager
                                  ? realpath(request->manager, NULL)
                                  : NULL;
    AUTO_FREE char *bin = program ? path_parent(program) : NULL;
    AUTO_FREE char *top = bin ? path_parent(bin) : NULL;

    return top ? path_join(top, "npmrc") : NULL;
}

/* From the lowest rank to the highest. */
void npmrc_gather_files(const Gatherer *gatherer, const char *config_folder)
{
    const Request *request = gatherer->request;
    bool is_pnpm = request->runner.tool == RUNNER_PNPM;
    AUTO_FREE char *built_in_path = find_built_in(request);
    AUTO_FREE char *user_path = find_users(gatherer);
    AUTO_NPMRC Npmrc built_in = read_npmrc(gatherer, built_in_path);
    AUTO_NPMRC Npmrc user = read_npmrc(gatherer, user_path);
    AUTO_FREE char *global = find_global(gatherer, (const Npmrc[]){user, built_in});
    AUTO_FREE char *rc = path_join(config_folder, "pnpm/rc");
    AUTO_FREE char *logins = path_join(config_folder, "pnpm/auth.ini");
    AUTO_FREE char *yaml = path_join(config_folder, "pnpm/config.yaml");

    gather_npmrc(gatherer, &built_in);
    if (!text_equal(global, "/etc/npmrc"))
        gather_npmrc_at(gatherer, "/etc/npmrc");
    gather_npmrc_at(gatherer, global);
    /* An install's --prefix would have npm look for it in the new tree. */
    if (strlist_has(&gatherer->settings->files, global))
        strlist_addf(&gatherer->settings->env, "npm_config_globalconfig=%s", global);
    if (is_pnpm)
        gather_npmrc_at(gatherer, rc);
    gather_npmrc(gatherer, &user);
    if (is_pnpm) {
        gather_npmrc_at(gatherer, logins);
        pnpm_gather_yaml(gatherer, yaml);
    }
}
