#include "cli/client_view.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/terminal.h"
#include "base/text.h"
#include "cli/output.h"
#include "clients/wrapping.h"
#include "policy/spelling.h"

void client_view_complain(ClientView *view, const Error *err)
{
    exit_status_of(-1, err);
    view->has_problem = true;
}

/* An earlier client's reading of the same servers, in the same file through a link, or NULL. */
static const ClientFile *find_twin(const ClientView *view, const ClientFile *file)
{
    for (size_t i = 0; i < view->files.count; i++) {
        const ClientFile *other = &view->files.items[i];

        if (text_equal(other->file.real, file->file.real) &&
            text_equal(other->location->client->key, file->location->client->key))
            return other;
    }
    return NULL;
}

static void read_files(ClientView *view)
{
    Error err;

    for (size_t i = 0; i < view->locations.count; i++) {
        ClientFile file;

        if (client_file_read(&view->locations.items[i], view->trusts_projects, &file, &err) < 0) {
            client_view_complain(view, &err);
        } else if (!find_twin(view, &file)) {
            *LIST_APPEND(&view->files) = file;
            continue;
        }
        client_file_clear(&file);
    }
}

static int check_server(const ClientView *view, Error *err)
{
    AUTO_STRLIST StrList names = {0};

    for (size_t i = 0; i < view->files.count; i++)
        for (size_t j = 0; j < view->files.items[i].entries.count; j++)
            strlist_add(&names, view->files.items[i].entries.items[j].name);
    if (strlist_has(&names, view->server))
        return 0;
    error_fill(err, ENOENT, "no client has a server '%s'", view->server);
    if (spelling_nearest(view->server, &names))
        return spelling_mend(err, view->server, &names, "");
    return error_mend(err, "'mcpcage status' lists the servers; to choose a client, use --client");
}

int client_view_open(ClientView *view, const char *command, const Flag *flags, int argc,
                     char **argv)
{
    const Client *client = NULL;
    Error err;

    if (!arguments_read(&(Syntax){.command = command, .flags = flags, .operand = &view->server},
                        argc, argv))
        return EXIT_USAGE;
    if (view->client_id && client_by_id(view->client_id, &client, &err) < 0) {
        error_print(&err);
        return EXIT_USAGE;
    }
    if (places_find(&view->places, &err) < 0 || own_program_find(&view->program, &err) < 0 ||
        locations_find(client, view->path, &view->locations, &err) < 0)
        return exit_status_of(-1, &err);
    if (client && !view->locations.count) {
        error_fill(&err, ENOENT, "found no file of %s", client->id);
        error_add_mend(&err, "name it with --file");
        return exit_status_of(-1, &err);
    }
    read_files(view);
    return view->server && !view->has_problem ? exit_status_of(check_server(view, &err), &err) : 0;
}

void client_view_clear(ClientView *view)
{
    for (size_t i = 0; i < view->files.count; i++)
        client_file_clear(&view->files.items[i]);
    free(view->files.items);
    locations_clear(&view->locations);
    free(view->program);
    places_clear(&view->places);
}

static void visit_file(const ClientView *view, ClientFile *file, bool has_headings,
                       SiteVisitor *visit, void *context)
{
    const Location *location = file->location;
    size_t visited = 0;

    for (size_t i = 0; i < file->entries.count; i++) {
        const Entry *entry = &file->entries.items[i];

        if (view->server && !text_equal(view->server, entry->name))
            continue;

        AUTO_SITE Site site = site_make(location, entry, view->places.home, view->trusts_projects);

        if (visited++ == 0 && has_headings)
            terminal_line("%s: %s%s", location->client->id, location->path,
                          location->project ? " (a project's file)" : "");
        (void)fflush(stdout); /* Before a question. main reports a failure to write. */
        visit(context, file, &site);
    }
    if (visited && has_headings)
        printf("\n");
}

void client_view_visit(ClientView *view, bool has_headings, SiteVisitor *visit, void *context)
{
    for (size_t i = 0; i < view->files.count; i++)
        visit_file(view, &view->files.items[i], has_headings, visit, context);
}

void client_view_print_row(const char *label, const char *text)
{
    terminal_line("      %-10s %s", label, text);
}

static char *join(const json_t *policy, const char *key)
{
    AUTO_STRLIST StrList texts = {0};
    const json_t *list = json_object_get(policy, key);

    for (size_t i = 0; i < json_array_size(list); i++)
        strlist_add(&texts, json_string_value(json_array_get(list, i)));
    return strlist_join(&texts, ", ");
}

static void print_list(const json_t *policy, const char *key, const char *label)
{
    AUTO_FREE char *text = join(policy, key);

    if (*text)
        client_view_print_row(label, text);
}

static void print_network(const json_t *policy)
{
    AUTO_FREE char *mode = output_field(policy, "network");
    AUTO_FREE char *hosts = join(policy, "allowedHosts");
    bool allows_local = json_is_true(json_object_get(policy, "allowLocal"));
    AUTO_FREE char *only =
        xasprintf("%s%s", text_equal(hosts, "*") && !allows_local ? "any public host" : hosts,
                  allows_local ? ", also at private addresses" : "");

    client_view_print_row("network", text_equal(mode, "full")
                                         ? "any host, and this machine's services"
                                     : *hosts ? only
                                              : "none");
}

void client_view_print_policy(const json_t *policy)
{
    AUTO_FREE char *isolation = output_field(policy, "isolation");

    if (!text_equal(isolation, "bubblewrap"))
        client_view_print_row("isolation", isolation);
    if (!json_array_size(json_object_get(policy, "read")) &&
        !json_array_size(json_object_get(policy, "write")))
        client_view_print_row("files", "only its own");
    print_list(policy, "write", "writes");
    print_list(policy, "read", "reads");
    print_list(policy, "program", "program");
    print_list(policy, "sockets", "sockets");
    print_network(policy);
    print_list(policy, "env", "variables");
    print_list(policy, "envFiles", "env file");
    if (json_is_true(json_object_get(policy, "toolGuard")))
        client_view_print_row("tools", "guarded");
}

void client_view_print_warnings(const json_t *status)
{
    const json_t *warnings = json_object_get(status, "warnings");

    for (size_t i = 0; i < json_array_size(warnings); i++)
        client_view_print_row("warning", json_string_value(json_array_get(warnings, i)));
}
