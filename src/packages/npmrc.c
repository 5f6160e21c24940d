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

/* Replaces each ${NAME}, and passes that variable on to the download. */
static char *expanded(const Gatherer *gatherer, const char *text)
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

void npmrc_gather_setting(const Gatherer *gatherer, const char *key, const char *value)
{
    static const char *const secret[] = {"_auth", "_authtoken", "_password", "key", NULL};
    static const char *const public[] = {
        "registry",         "before",     "min-release-age", "minimum-release-age",
        "legacy-peer-deps", "strict-ssl", "cafile",          NULL};
    Settings *settings = gatherer->settings;
    AUTO_FREE char *name = usual_spelling(key);
    const char *last = strrchr(name, ':') ? strrchr(name, ':') + 1 : name;
    AUTO_FREE char *path = text_starts_with(value, "~/")
                               ? path_join(gatherer->request->policy->home, value + 2)
                               : xstrdup(value);

    gather_addresses(gatherer, value, text_equal(last, "registry"));
    if (text_is_one_of(last, secret))
        gather_secret(gatherer, value);
    if (text_equal(name, "ignore-scripts"))
        settings->ignores_scripts = text_equal(value, "true") || text_equal(value, "1");
    if (text_equal(last, "certfile"))
        gather_file(gatherer, path);
    if (text_equal(last, "keyfile"))
        gather_key_file(gatherer, path);
    if (text_equal(last, "cafile") && gather_file(gatherer, path))
        strlist_add_once(&settings->public_files, path);
    if (text_is_one_of(last, public) && name[0] != '/') {
        AUTO_FREE char *bare = without_credentials(path);

        strlist_addf(&settings->public_env, "npm_config_%s=%s", name, bare);
    }
}

static void gather_npmrc(const Gatherer *gatherer, const char *path)
{
    AUTO_FREE char *text = gather_text(gatherer, path);
    AUTO_STRLIST StrList lines = {0};
    size_t secrets_before = gatherer->settings->secrets.count;

    strlist_split(&lines, text ?: "", "\r\n");
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i] + strspn(lines.items[i], " \t");
        const char *equals = strchr(line, '=');

        if (!equals || strchr("#;", line[0]))
            continue;

        AUTO_FREE char *raw_key = trimmed(line, (size_t)(equals - line));
        AUTO_FREE char *raw_value = trimmed(equals + 1, strcspn(equals + 1, "#;"));
        AUTO_FREE char *key = expanded(gatherer, raw_key);
        AUTO_FREE char *value = expanded(gatherer, raw_value);

        npmrc_gather_setting(gatherer, key, value);
    }
    if (text)
        gather_note_exposure(gatherer, path, secrets_before);
}

static const char *named_file(const Gatherer *gatherer, const char *lower, const char *upper,
                              const char *usual)
{
    return gather_lookup(gatherer, lower) ?: gather_lookup(gatherer, upper) ?: usual;
}

void npmrc_gather_files(const Gatherer *gatherer, const char *config_folder)
{
    const Request *request = gatherer->request;
    AUTO_FREE char *bin = path_parent(request->node ?: "/usr/bin/node");
    AUTO_FREE char *prefix = path_parent(bin);
    AUTO_FREE char *global = path_join(prefix, "etc/npmrc");
    AUTO_FREE char *user = path_join(request->policy->home, ".npmrc");

    gather_npmrc(gatherer, "/etc/npmrc");
    gather_npmrc(gatherer, named_file(gatherer, "npm_config_globalconfig",
                                      "NPM_CONFIG_GLOBALCONFIG", global));
    gather_npmrc(gatherer,
                 named_file(gatherer, "npm_config_userconfig", "NPM_CONFIG_USERCONFIG", user));
    if (request->runner.tool != RUNNER_PNPM)
        return;

    static const char *const own[] = {"pnpm/rc", "pnpm/auth.ini", "pnpm/config.yaml"};

    for (size_t i = 0; i < ARRAY_LEN(own); i++) {
        AUTO_FREE char *path = path_join(config_folder, own[i]);

        gather_npmrc(gatherer, path);
    }
}
