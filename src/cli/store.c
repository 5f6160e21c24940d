/* `store list` and `store prune`. */
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/terminal.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/store_view.h"
#include "packages/inventory.h"
#include "packages/record.h"

#define MEBIBYTE (UINT64_C(1) << 20)

typedef struct {
    bool as_json, is_dry_run, with_caches;
} Choices;

static UnitText size_of(const json_t *install)
{
    uint64_t bytes = (uint64_t)json_integer_value(json_object_get(install, "bytes"));

    return size_text((bytes + MEBIBYTE - 1) / MEBIBYTE * MEBIBYTE);
}

static char *title_of(const json_t *install)
{
    if (!*json_string_at(install, "package"))
        return xasprintf("%s (not whole)", json_string_at(install, "id"));
    return xasprintf("%s %s", json_string_at(install, "package"),
                     json_string_at(install, "version"));
}

static char *users_of(const json_t *install)
{
    const json_t *servers = json_object_get(install, "servers");
    AUTO_STRLIST StrList words = {0};

    for (size_t i = 0; i < json_array_size(servers); i++)
        strlist_add(&words, json_string_value(json_array_get(servers, i)));
    if (json_is_true(json_object_get(install, "running")))
        strlist_add(&words, "(running)");
    return words.count ? strlist_join(&words, " ") : xstrdup("(unused)");
}

static void print_list(const json_t *installs)
{
    int width = (int)strlen("PACKAGE");

    for (size_t i = 0; i < json_array_size(installs); i++) {
        AUTO_FREE char *title = title_of(json_array_get(installs, i));

        if (strlen(title) > (size_t)width)
            width = (int)strlen(title);
    }
    if (json_array_size(installs))
        terminal_line("%-*s  TOOL  %6s  INSTALLED   SERVERS", width, "PACKAGE", "SIZE");
    else
        terminal_line("nothing is installed");
    for (size_t i = 0; i < json_array_size(installs); i++) {
        const json_t *install = json_array_get(installs, i);
        AUTO_FREE char *title = title_of(install);
        AUTO_FREE char *users = users_of(install);

        terminal_line("%-*s  %-4s  %6s  %-10.10s  %s", width, title,
                      json_string_at(install, "tool"), size_of(install).text,
                      json_string_at(install, "installedAt"), users);
    }
}

static void print_pruned(const json_t *installs, const Choices *choices)
{
    const char *verb = choices->is_dry_run ? "would remove" : "removed";

    for (size_t i = 0; i < json_array_size(installs); i++) {
        AUTO_FREE char *title = title_of(json_array_get(installs, i));

        terminal_line("%s %s (%s)", verb, title, size_of(json_array_get(installs, i)).text);
    }
    if (choices->with_caches)
        terminal_line("%s the download caches", verb);
    else if (!json_array_size(installs))
        terminal_line("no install is unused");
}

static int act(StoreView *store, bool prunes, const Choices *choices, Error *err)
{
    AUTO_JSON json_t *installs = NULL;

    if (store_view_open(store, err) < 0 || (choices->with_caches && !choices->is_dry_run &&
                                            inventory_prune_caches(store->path, err) < 0))
        return -1;
    if ((prunes ? inventory_prune(store->path, choices->is_dry_run, &installs, err)
                : inventory_list(store->path, &installs, err)) < 0)
        return -1;
    if (choices->as_json)
        output_json_line(installs);
    else if (prunes)
        print_pruned(installs, choices);
    else
        print_list(installs);
    return 0;
}

int command_store(int argc, char **argv)
{
    AUTO_STORE_VIEW StoreView store = {.fd = -1};
    Choices choices = {0};
    const char *verb = NULL;
    const Flag flags[] = {
        {"--json", .on = &choices.as_json},        {"--dry-run", .on = &choices.is_dry_run},
        {"--caches", .on = &choices.with_caches},  {"--store", .value = &store.store_flag},
        {"--config", .value = &store.config_flag}, {0},
    };
    const Syntax syntax = {"store", flags, &verb, "say what to do: list or prune"};
    Error err;

    if (!arguments_read(&syntax, argc, argv))
        return EXIT_USAGE;

    bool prunes = text_equal(verb, "prune");

    if (prunes || (text_equal(verb, "list") && !choices.is_dry_run && !choices.with_caches))
        return exit_status_of(act(&store, prunes, &choices, &err), &err);
    error_fill(&err, EINVAL, "write 'store list' or 'store prune [--dry-run] [--caches]'");
    error_print(&err);
    return EXIT_USAGE;
}
