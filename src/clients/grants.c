#include "clients/grants.h"

#include <sys/stat.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "clients/endpoint.h"
#include "clients/steering.h"
#include "plan/system.h"

static const char *const DATABASE_ENDINGS[] = {".db", ".sqlite", ".sqlite3", ".duckdb", NULL};

Grant *grants_add(Grants *grants, const char *flag, const char *value)
{
    for (Grant *grant = grants->items; grant < grants->items + grants->count; grant++)
        if (text_equal(grant->flag, flag) && text_equal(grant->value ?: "", value ?: ""))
            return grant;

    Grant *grant = LIST_APPEND(grants);

    *grant = (Grant){.flag = flag, .value = value ? xstrdup(value) : NULL};
    return grant;
}

void grants_clear(Grants *grants)
{
    for (size_t i = 0; i < grants->count; i++) {
        free(grants->items[i].value);
        free(grants->items[i].real);
    }
    free(grants->items);
    strlist_clear(&grants->warnings);
    free(grants->obstacle);
    *grants = (Grants){0};
}

static bool profile_allows(const Profile *profile, const char *endpoint)
{
    for (; profile; profile = profile->parent) {
        for (size_t i = 0; i < profile->level.count; i++) {
            const Setting *setting = &profile->level.items[i];
            AUTO_FREE char *rule = xasprintf("%s:443", setting->text ?: "");

            if (setting->option == option_by_key("network.allowedHosts") &&
                text_equal(rule, endpoint))
                return true;
        }
    }
    return false;
}

/* Gives false where the hosts cannot be told. */
static bool add_hosts(const Site *site, const Profile *profile, const char *url, Grants *grants)
{
    AUTO_STRLIST StrList endpoints = {0};

    if (!endpoints_read(url, &endpoints))
        return false;
    for (size_t i = 0; i < endpoints.count; i++) {
        const char *endpoint = endpoints.items[i];

        if (*endpoint == '/') {
            grants_add_socket(site, endpoint, grants);
        } else if (!profile_allows(profile, endpoint)) {
            grants_add(grants, "--allow-host", endpoint);
            /* Databases and a company's own services mostly have private addresses. */
            if (!text_starts_with(endpoint, "localhost:"))
                grants_add(grants, "--allow-local", NULL);
        }
    }
    return true;
}

/* One that follows an option is left out, since it may be that option's value. */
static void add_operands(const StrList *args, bool only_urls, const Client *client, StrList *values)
{
    for (size_t i = 0; i < args->count; i++) {
        const char *arg = args->items[i];
        bool is_url = strstr(arg, "://") != NULL;
        bool may_be_value = i && *args->items[i - 1] == '-' && !strchr(args->items[i - 1], '=') &&
                            !text_equal(args->items[i - 1], "--");

        if (*arg != '-' && (only_urls ? is_url || !may_be_value : !is_url && !may_be_value))
            strlist_add(values, only_urls && !is_url && !has_placeholder(client, arg) ? "" : arg);
    }
}

static void add_option_values(const StrList *args, const char *option, StrList *values)
{
    size_t length = strlen(option);

    for (size_t i = 0; i < args->count; i++) {
        const char *arg = args->items[i];

        if (text_equal(arg, option) && i + 1 < args->count)
            strlist_add(values, args->items[++i]);
        else if (text_starts_with(arg, option) && arg[length] == '=')
            strlist_add(values, arg + length + 1);
    }
}

static void find_values(const Site *site, const Subject *subject, const ArgumentRule *rule,
                        StrList *values)
{
    for (size_t i = 0; i < rule->from.count; i++) {
        const char *from = rule->from.items[i];
        const char *variable = entry_variable(site->entry, from);

        if (text_equal(from, ARGUMENT_OPERANDS))
            add_operands(&subject->args, rule->grant == ARGUMENT_HOST, site->location->client,
                         values);
        else if (*from == '-')
            add_option_values(&subject->args, from, values);
        else if (variable && *variable)
            strlist_add(values, variable);
    }
    if (!values->count && rule->fallback)
        strlist_add(values, rule->fallback);
}

static void open_network(Grants *grants)
{
    size_t kept = 0;

    for (size_t i = 0; i < grants->count; i++) {
        if (text_starts_with(grants->items[i].flag, "--allow-"))
            free(grants->items[i].value);
        else
            grants->items[kept++] = grants->items[i];
    }
    grants->count = kept;
    grants_add(grants, "--net", "full");
    strlist_add(&grants->warnings,
                "the host in its URL cannot be told from the file, so its network "
                "stays open; replace '--net full' with '--allow-host HOST:PORT'");
}

void grants_from_profile(const Site *site, const Subject *subject, const Profile *profile,
                         Grants *grants)
{
    bool knows_hosts = true;

    for (const Profile *at = profile; at; at = at->parent) {
        for (size_t i = 0; i < at->arguments.count; i++) {
            const ArgumentRule *rule = &at->arguments.items[i];
            AUTO_STRLIST StrList values = {0};

            find_values(site, subject, rule, &values);
            for (size_t j = 0; j < values.count; j++) {
                if (rule->grant == ARGUMENT_HOST)
                    knows_hosts &= add_hosts(site, profile, values.items[j], grants);
                else if (subject->kind != SUBJECT_CONTAINER) /* There, paths are the image's. */
                    grants_add_path(site, values.items[j], rule->grant, false, grants);
            }
        }
    }
    if (!knows_hosts)
        open_network(grants);
}

static void guess_path(const Site *site, const char *text, const Mounts *seen, Grants *grants)
{
    AUTO_FREE char *path = site_path(site, text);
    AUTO_FREE char *real = path ? realpath(path, NULL) : NULL;
    const char *ending = strrchr(text, '.');
    bool is_database = ending && text_is_one_of(ending, DATABASE_ENDINGS);

    /* A bare word is a path only by chance, and any other placeholder may stand for a secret. */
    if (path ? site_path_is_relative(site, text) && !strchr(text, '/') && *text != '.' &&
                   !is_database
             : !text_starts_with(text, "${workspaceFolder}") || site_text_may_vary(site, text))
        return;
    if (real && (system_is_kernel_tree(real) || text_equal(real, "/tmp") ||
                 (seen && !is_database && mounts_show_in_place(seen, real))))
        return;
    grants_add_path(site, text, is_database ? ARGUMENT_WRITE_FOLDER : ARGUMENT_READ, true, grants);
}

void grants_guess(const Site *site, const Subject *subject, const Mounts *seen, Grants *grants)
{
    AUTO_STRLIST StrList names = {0};

    for (size_t i = 0; i < subject->args.count; i++) {
        const char *arg = subject->args.items[i];
        const char *value = *arg == '-' ? strchr(arg, '=') : NULL;

        if (!strstr(arg, "://") && (*arg != '-' || value))
            guess_path(site, value ? value + 1 : arg, seen, grants);
    }
    entry_list_variables(site->entry, &names);
    for (size_t i = 0; i < names.count; i++) {
        const char *value = entry_variable(site->entry, names.items[i]);

        if (!strstr(value, "://") && variable_steering(names.items[i]) == STEERS_NOTHING)
            guess_path(site, value, seen, grants);
    }
    /* A server starts in the client's folder only if that is granted. */
    if (site->entry->cwd)
        guess_path(site, site_path_is_relative(site, site->entry->cwd) ? "." : site->entry->cwd,
                   NULL, grants);
}
