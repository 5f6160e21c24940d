/* What wrap, unwrap and status share: choosing clients' files, and showing a policy in brief. */
#pragma once

#include "cli/arguments.h"
#include "clients/client_file.h"
#include "clients/site.h"
#include "policy/places.h"

typedef struct {
    const char *client_id, *path, *server; /* From the command line. Each may be NULL. */
    bool trusts_projects;

    Places places;
    char *program; /* mcpcage's own. */
    Locations locations;
    struct {
        ClientFile *items;
        size_t count;
    } files;          /* Those that could be read. */
    bool has_problem; /* One was printed already. */
} ClientView;

#define CLIENT_VIEW_FLAGS(view)                                                  \
    {"--client", .value = &(view).client_id}, {"--file", .value = &(view).path}, \
    {                                                                            \
        "--trust-project", .on = &(view).trusts_projects                         \
    }

/* Reads the arguments and the files. Returns 0, or the status to exit with after saying why. */
int client_view_open(ClientView *view, const char *command, const Flag *flags, int argc,
                     char **argv);
void client_view_clear(ClientView *view);

#define AUTO_CLIENT_VIEW __attribute__((cleanup(client_view_clear)))

typedef void SiteVisitor(void *context, ClientFile *file, const Site *site);

/* Visits each entry that the command line selects. With `has_headings`, a file that has such
 * entries gets its name before them, and an empty line after. */
void client_view_visit(ClientView *view, bool has_headings, SiteVisitor *visit, void *context);

/* Prints an error that does not end the command. */
void client_view_complain(ClientView *view, const Error *err);

/* A labelled line below an entry. */
void client_view_print_row(const char *label, const char *text);

/* Takes what trial_describe gives. */
void client_view_print_policy(const json_t *policy);

/* Takes what status_describe gives. */
void client_view_print_warnings(const json_t *status);
