#include "clients/status.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/terminal.h"
#include "base/text.h"
#include "cli/client_view.h"
#include "cli/commands.h"
#include "cli/output.h"

typedef struct {
    const char *program; /* mcpcage's own. */
    json_t *list;        /* Gets the servers, or is NULL to have them printed. */
    size_t local, confined, broken;
} Tally;

static const char *state_of(const json_t *status)
{
    return json_string_value(json_object_get(status, "state"));
}

static const char *in_words(const char *state)
{
    static const char *const words[][2] = {
        {"unconfined", "NOT CONFINED"},
        {"broken", "WOULD NOT START"},
        {"unverified", "NOT KNOWN TO BE CONFINED"},
        {"remote", "remote: nothing runs here"},
        {"no-command", "no command in this file"},
        {"client-sandbox", "in the client's own sandbox"},
        {"tight", "confined, tightly"},
        {"open-network", "confined, with an open network"},
        {"loose", "confined, but loosely"},
    };

    for (size_t i = 0; i < ARRAY_LEN(words); i++)
        if (text_equal(state, words[i][0]))
            return words[i][1];
    return state;
}

static void print_field(const json_t *object, const char *key, const char *label)
{
    const char *text = json_string_value(json_object_get(object, key));

    if (text)
        client_view_print_row(label, text);
}

static void print_status(const Entry *entry, const json_t *status)
{
    const json_t *policy = json_object_get(status, "policy");
    const char *tightness = json_string_value(json_object_get(policy, "tightness"));

    terminal_line("  %s%s%s: %s%s", entry->name, entry->scope ? " in " : "", entry->scope ?: "",
                  in_words(tightness ?: state_of(status)), entry->is_disabled ? " (disabled)" : "");
    print_field(status, "reason", "reason");
    print_field(policy, "name", "name");
    print_field(policy, "profile", "profile");
    if (tightness)
        client_view_print_policy(policy);
    client_view_print_warnings(status);
}

/* Not every client knows the keys that disable an entry, so a project cannot hide one with them. */
static void count(const Site *site, const char *state, Tally *tally)
{
    if (site->entry->kind != ENTRY_COMMAND || (site->entry->is_disabled && site->is_trusted))
        return;
    tally->local++;
    tally->confined += text_equal(state, "confined") || text_equal(state, "client-sandbox");
    tally->broken += text_equal(state, "broken");
}

static void survey(void *context, ClientFile *file, const Site *site)
{
    Tally *tally = context;
    AUTO_JSON json_t *status = status_describe(site, &file->tree, tally->program);

    count(site, state_of(status), tally);
    if (tally->list)
        json_push(tally->list, json_incref(status));
    else
        print_status(site->entry, status);
}

int command_status(int argc, char **argv)
{
    AUTO_CLIENT_VIEW ClientView view = {0};
    bool as_json = false;
    bool checks = false;
    bool is_dry_run = false; /* It always is. */
    const Flag flags[] = {CLIENT_VIEW_FLAGS(view),
                          {"--json", .on = &as_json},
                          {"--check", .on = &checks},
                          {"--dry-run", .on = &is_dry_run},
                          {0}};
    int status = client_view_open(&view, "status", flags, argc, argv);
    AUTO_JSON json_t *list = as_json ? json_new_array() : NULL;
    Tally tally = {.program = view.program, .list = list};

    if (status)
        return status;
    client_view_visit(&view, !as_json, survey, &tally);
    if (as_json)
        output_json_line(list);
    else if (tally.local)
        printf("Confined: %zu of %zu local server%s.%s\n", tally.confined, tally.local,
               tally.local == 1 ? "" : "s",
               tally.confined + tally.broken < tally.local ? " 'mcpcage wrap' confines more." : "");
    else if (!view.has_problem)
        printf("Found no local server that is switched on. --file names another file.\n");
    return view.has_problem || tally.broken || (checks && tally.confined < tally.local)
               ? EXIT_PROBLEM
               : 0;
}
