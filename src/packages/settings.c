#include "packages/settings.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/system.h"
#include "policy/spec.h"

#define NO_FILE "/dev/null" /* Every sandbox has it. */

enum {
    MAX_SETTINGS_BYTES = 1 << 20,
    MIN_SECRET = 4,
};

typedef enum {
    SETTING_NONE,
    SETTING_SECRET,
    SETTING_CHOICE,     /* It decides which packages are installed. */
    SETTING_CONNECTION, /* It decides how the registry is reached. */
    SETTING_OFFLINE,    /* It decides whether the registry is asked at all. */
    SETTING_FILE,       /* It names a file that may hold credentials. */
} SettingKind;

/* Shell patterns, parted by spaces, in which case does not matter. The first match counts.
 * Other variables are left out: `npm run` alone sets dozens that would redirect an install. */
static const struct {
    bool is_for_uv;
    SettingKind kind;
    const char *patterns;
} VARIABLES[] = {
    {false, SETTING_SECRET, "*npm_config_//* *npm_config__auth* *npm_config_key"},
    {false, SETTING_FILE,
     "*npm_config_userconfig npm_config_globalconfig pnpm_config_npmrc_auth_file"},
    {false, SETTING_CHOICE,
     "*npm_config_registry *npm_config_@*:registry npm_config_before *npm_config_min*release?age* "
     "npm_config_tag *npm_config_engine?strict npm_config_legacy?peer?deps "
     "*npm_config_ignore?scripts *npm_config_ignore?dep?scripts npm_config_allow?* "
     "npm_config_strict?allow?scripts npm_config_dangerously?allow?all?scripts "
     "*npm_config_trust?policy* *npm_config_block?exotic?subdeps"},
    {false, SETTING_OFFLINE, "*npm_config_offline *npm_config_prefer?offline"},
    {false, SETTING_CONNECTION,
     "*npm_config_*proxy *npm_config_ca *npm_config_cafile *npm_config_cert *npm_config_strict?ssl "
     "*npm_config_fetch?* corepack_npm_registry node_extra_ca_certs proxy http_proxy https_proxy "
     "no_proxy git_allow_protocol"},
    {true, SETTING_SECRET, "uv_index_*_password uv_index_*_username"},
    {true, SETTING_FILE, "uv_config_file netrc ssl_client_cert uv_credentials_dir"},
    {true, SETTING_CHOICE,
     "uv_index uv_index_url uv_index_strategy uv_default_index uv_extra_index_url uv_find_links "
     "uv_no_config uv_no_system_config uv_no_build uv_no_build_package uv_no_binary "
     "uv_no_binary_package uv_exclude_newer uv_prerelease uv_resolution uv_torch_backend "
     "uv_fork_strategy uv_constraint uv_build_constraint uv_override uv_exclude uv_python "
     "uv_python_preference uv_*managed_python uv_*_install_mirror uv_astral_mirror_url "
     "uv_python_downloads_json_url"},
    {true, SETTING_OFFLINE, "uv_offline"},
    {true, SETTING_CONNECTION,
     "uv_insecure_host uv_native_tls uv_system_certs uv_http_* uv_python_downloads ssl_cert_file "
     "ssl_cert_dir http_proxy https_proxy all_proxy no_proxy git_allow_protocol"},
};

static SettingKind kind_of(const Request *request, const char *name)
{
    if (request->runner.tool != RUNNER_PNPM && strncasecmp(name, "pnpm_", strlen("pnpm_")) == 0)
        return SETTING_NONE;
    for (size_t i = 0; i < ARRAY_LEN(VARIABLES); i++) {
        AUTO_STRLIST StrList patterns = {0};

        if (VARIABLES[i].is_for_uv == (request->runner.tool == RUNNER_UV))
            strlist_split(&patterns, VARIABLES[i].patterns, " ");
        for (size_t j = 0; j < patterns.count; j++)
            if (fnmatch(patterns.items[j], name, FNM_CASEFOLD) == 0)
                return VARIABLES[i].kind;
    }
    return SETTING_NONE;
}

/* Whether the policy sets it. The plan adds the others. */
static bool is_own(const Variable *variable)
{
    static const char *const origins[] = {"default", "inherited", "its program", "network.mode",
                                          NULL};

    return !text_is_one_of(variable->origin, origins);
}

static char *public_entry(const char *name, const char *value)
{
    AUTO_FREE char *bare = without_credentials(value);

    return xasprintf("%s=%s", name, bare);
}

void settings_list_choices(const Request *request, StrList *choices)
{
    const Variables *env = &request->sketch->env;

    for (const Variable *variable = env->items; variable < env->items + env->count; variable++) {
        SettingKind kind = is_own(variable) ? kind_of(request, variable->name) : SETTING_NONE;

        if (kind == SETTING_CHOICE || kind == SETTING_FILE)
            strlist_take(choices, public_entry(variable->name, variable->value));
    }
}

const char *settings_find_doubtful(const Request *request)
{
    const Variables *env = &request->sketch->env;

    for (const Variable *variable = env->items; variable < env->items + env->count; variable++)
        if (variable->is_doubtful &&
            (text_equal(variable->name, "PATH") || kind_of(request, variable->name)))
            return variable->name;
    return NULL;
}

static const Variable *find_own(const Request *request, const char *name)
{
    const Variables *env = &request->sketch->env;

    for (const Variable *variable = env->items; variable < env->items + env->count; variable++)
        if (is_own(variable) && !variable->is_doubtful && strcasecmp(variable->name, name) == 0)
            return variable;
    return NULL;
}

const char *gather_lookup(const Gatherer *gatherer, const char *name)
{
    const Variable *own = find_own(gatherer->request, name);

    return own ? own->value : getenv(name);
}

bool gather_file(const Gatherer *gatherer, const char *path)
{
    if (path[0] != '/' || text_equal(path, NO_FILE) || access(path, R_OK) < 0)
        return false;
    if (request_distrusts(gatherer->request, path)) {
        strlist_addf(&gatherer->settings->obstacles,
                     "a server can or could write %s, which is among the registry settings", path);
        return false;
    }
    strlist_add_once(&gatherer->settings->files, path);
    return true;
}

char *gather_text(const Gatherer *gatherer, const char *path)
{
    char *text = NULL;
    Error ignored; /* The package manager meets the same fault. */

    if (text_equal(path, NO_FILE))
        return xstrdup("");
    if (gather_file(gatherer, path))
        (void)file_read(AT_FDCWD, path, MAX_SETTINGS_BYTES, &text, NULL, &ignored);
    return text;
}

void gather_secret(const Gatherer *gatherer, const char *secret)
{
    /* Also one that is known, so that the count shows which files hold any. */
    if (strlen(secret) >= MIN_SECRET)
        strlist_add(&gatherer->settings->secrets, secret);
}

void gather_private_file(const Gatherer *gatherer, const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);

    if (real && system_covers(real))
        strlist_add_once(&gatherer->settings->exposed_files, real);
}

void gather_note_exposure(const Gatherer *gatherer, const char *path, size_t secrets_before)
{
    if (gatherer->settings->secrets.count > secrets_before)
        gather_private_file(gatherer, path);
}

void gather_key_file(const Gatherer *gatherer, const char *path)
{
    if (gather_file(gatherer, path))
        gather_private_file(gatherer, path);
}

void gather_registry(const Gatherer *gatherer)
{
    strlist_add_once(&gatherer->settings->registry_origins, gatherer->origin);
}

char *secret_of_login(const char *login, size_t length)
{
    const char *colon = memchr(login, ':', length);
    const char *from = colon ? colon + 1 : login;
    AUTO_FREE char *secret = xstrndup(from, (size_t)(login + length - from));

    return text_starts_with(secret, "${") && text_equal(strchrnul(secret, '}'), "}")
               ? NULL
               : TAKE_PTR(secret);
}

void gather_addresses(const Gatherer *gatherer, const char *text, bool are_registries)
{
    AUTO_STRLIST StrList words = {0};

    strlist_split(&words, text, " \t\r\n\"',");
    for (size_t i = 0; i < words.count; i++) {
        const char *address =
            strstr(words.items[i], "http://") ?: strstr(words.items[i], "https://");
        const char *start = address ? strstr(address, "//") + 2 : "";
        const char *sign = memrchr(start, '@', strcspn(start, "/"));
        AUTO_FREE char *secret = sign ? secret_of_login(start, (size_t)(sign - start)) : NULL;

        if (secret)
            gather_secret(gatherer, secret);
        if (address && are_registries)
            strlist_take(&gatherer->settings->addresses, without_credentials(address));
    }
}

void gather_proxy(const Gatherer *gatherer, const char *proxy)
{
    AUTO_FREE char *address =
        xasprintf("http://%s", strstr(proxy, "://") ? strstr(proxy, "://") + 3 : proxy);

    gather_addresses(gatherer, address, false);
}

/* The working folder may be a cloned repository, which must not supply settings. */
void gather_relative(const Gatherer *gatherer, const char *path)
{
    const char *sign = strrchr(path, '@'); /* It may be a mistyped address with a login. */

    strlist_addf(&gatherer->settings->obstacles,
                 "the registry settings name %s%s, which is not an absolute path",
                 sign ? "..." : "", sign ?: path);
}

char *gather_path(const Gatherer *gatherer, const char *path)
{
    return text_starts_with(path, "~/") ? path_join(gatherer->request->policy->home, path + 2)
                                        : xstrdup(path);
}

bool settings_is_true(const char *value)
{
    static const char *const words[] = {"1", "true", "t", "yes", "y", "on"};

    for (size_t i = 0; i < ARRAY_LEN(words); i++)
        if (strcasecmp(value, words[i]) == 0)
            return true;
    return false;
}

/* One that is missing is passed on too, for the package manager to make of it what it does. */
static void gather_named_file(const Gatherer *gatherer, const char *name, const char *value)
{
    AUTO_FREE char *path = gather_path(gatherer, value);

    if (path[0] != '/')
        gather_relative(gatherer, path);
    else if (text_equal(name, "SSL_CLIENT_CERT") || text_equal(name, "NETRC"))
        gather_key_file(gatherer, path);
    else
        gather_file(gatherer, path);
    if (text_equal(gatherer->origin, FROM_SERVER) && strcasestr(name, "config"))
        gather_registry(gatherer);
    strlist_addf(&gatherer->settings->env, "%s=%s", name, path);
}

static void gather_variable(const Gatherer *gatherer, const char *name, const char *value)
{
    Settings *settings = gatherer->settings;
    SettingKind kind = kind_of(gatherer->request, name);
    const char *npm_key = strcasestr(name, "npm_config_");

    if (kind == SETTING_NONE || (!*value && (npm_key || kind == SETTING_FILE)))
        return;
    if (kind == SETTING_FILE)
        gather_named_file(gatherer, name, value);
    else if (fnmatch("npm_config_allow?scripts", name, FNM_CASEFOLD) != 0) /* npm would refuse. */
        strlist_addf(&settings->env, "%s=%s", name, value);
    settings->must_build |= text_equal(name, "UV_NO_BINARY")
                                ? settings_is_true(value)
                                : text_equal(name, "UV_NO_BINARY_PACKAGE") && *value;
    if (strcasestr(name, "proxy"))
        gather_proxy(gatherer, value);
    else
        gather_addresses(gatherer, value, kind == SETTING_CHOICE && !npm_key);
    if (kind == SETTING_OFFLINE && !strcasestr(name, "prefer"))
        settings->is_offline = settings_is_true(value);
    /* That gives it a cache of its own, in which it would find nothing while offline. */
    if (text_equal(gatherer->origin, FROM_SERVER) && kind != SETTING_OFFLINE)
        strlist_take(&settings->own, public_entry(name, kind == SETTING_SECRET ? "" : value));
    if (npm_key) {
        /* pnpm 11 takes most settings from no .npmrc. */
        if (npmrc_gather_setting(gatherer, npm_key + strlen("npm_config_"), value) &&
            npm_key > name)
            strlist_take(&settings->public_env, public_entry(name, value));
    } else if (kind == SETTING_SECRET && !strcasestr(name, "_username")) {
        gather_secret(gatherer, value);
    } else if (kind != SETTING_SECRET && kind != SETTING_FILE && !strcasestr(name, "proxy")) {
        strlist_take(&settings->public_env, public_entry(name, value));
        if (kind == SETTING_CHOICE)
            uv_gather_places(gatherer, name, value);
    }
}

static void gather_variables(const Gatherer *gatherer)
{
    const Gatherer of_server = gatherer_for(gatherer, FROM_SERVER);
    const Variables *env = &gatherer->request->sketch->env;

    for (char **entry = environ; *entry; entry++) {
        AUTO_FREE char *name = xstrndup(*entry, strcspn(*entry, "="));

        if (strchr(*entry, '=') && !find_own(gatherer->request, name))
            gather_variable(gatherer, name, *entry + strlen(name) + 1);
    }
    for (size_t i = 0; i < env->count; i++)
        if (is_own(&env->items[i]))
            gather_variable(&of_server, env->items[i].name, env->items[i].value);
}

char *gather_user_folder(const Gatherer *gatherer, const char *variable, const char *usual)
{
    const char *chosen = getenv(variable);

    if (!chosen || chosen[0] != '/')
        return path_join(gatherer->request->policy->home, usual);
    strlist_addf(&gatherer->settings->env, "%s=%s", variable, chosen);
    return xstrdup(chosen);
}

static void gather_options(const Gatherer *gatherer)
{
    const Runner *runner = &gatherer->request->runner;
    AUTO_STRLIST StrList scripts = {0}; /* These add up. */

    for (size_t i = 0; i < runner->options.count; i++) {
        const char *option = runner->options.items[i];
        const char *equals = strchrnul(option, '=');
        const char *value = *equals ? equals + 1 : "true";
        AUTO_FREE char *name = xstrndup(option, (size_t)(equals - option));

        gather_addresses(gatherer, option, true);
        if (strstr(option, "://") || strstr(option, "insecure"))
            strlist_take(&gatherer->settings->own, without_credentials(option));
        if (text_ends_with(name, "registry"))
            gather_registry(gatherer);
        if (runner->tool == RUNNER_UV)
            uv_gather_places(gatherer, name, value);
        else if (text_equal(name, "--allow-scripts"))
            strlist_add(&scripts, value);
        else if (runner->tool == RUNNER_NPM && strstr(name, "allow-"))
            npmrc_gather_setting(gatherer, name + strlen("--"), value);
    }

    AUTO_FREE char *all = strlist_join(&scripts, ",");

    if (scripts.count)
        npmrc_gather_setting(gatherer, "allow-scripts", all);
}

void settings_gather(const Request *request, Settings *ret)
{
    const Gatherer gatherer = {request, ret, FROM_USER};

    *ret = (Settings){0};

    AUTO_FREE char *config_folder = gather_user_folder(&gatherer, "XDG_CONFIG_HOME", ".config");

    if (request->runner.tool == RUNNER_UV)
        uv_gather_files(&gatherer, config_folder);
    else
        npmrc_gather_files(&gatherer, config_folder);
    gather_variables(&gatherer);
    gather_options(&(Gatherer){request, ret, FROM_SERVER});
    ret->ignores_scripts = request_option(request, "--ignore-scripts") ||
                           npm_setting_is_on(ret, "ignore-scripts") ||
                           npm_setting_is_on(ret, "ignore-dep-scripts");
}

void settings_clear(Settings *settings)
{
    StrList *private[] = {&settings->env, &settings->secrets};

    for (size_t i = 0; i < ARRAY_LEN(private); i++) {
        for (size_t j = 0; j < private[i] -> count; j++)
            explicit_bzero(private[i] -> items[j], strlen(private[i] -> items[j]));
        strlist_clear(private[i]);
    }
    strlist_clear(&settings->files);
    strlist_clear(&settings->public_env);
    strlist_clear(&settings->public_files);
    strlist_clear(&settings->addresses);
    strlist_clear(&settings->registry_origins);
    strlist_clear(&settings->exposed_files);
    strlist_clear(&settings->own);
    strlist_clear(&settings->public_npmrc);
    free(settings->public_pnpm_yaml);
    strlist_clear(&settings->obstacles);
    strlist_clear(&settings->faults);
    strlist_clear(&settings->files_with_logins);
    free(settings->public_uv_toml.of_system);
    free(settings->public_uv_toml.of_user);
    free(settings->public_uv_toml.named);
    *settings = (Settings){0};
}
