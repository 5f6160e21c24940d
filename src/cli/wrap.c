/* wrap and unwrap: show each change, ask once, and then write the files. */
#include <stdio.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/terminal.h"
#include "base/text.h"
#include "cli/client_view.h"
#include "cli/commands.h"
#include "clients/proposal.h"
#include "clients/status.h"
#include "clients/wrapping.h"

typedef struct {
    ClientView view;
    bool is_agreed, is_dry_run, takes_all;
    Profiles profiles;
    size_t changes;
} Editor;

static void editor_clear(Editor *editor)
{
    client_view_clear(&editor->view);
    profiles_clear(&editor->profiles);
}

#define AUTO_EDITOR __attribute__((cleanup(editor_clear)))

/* A value of --env, as someone may have written it by hand, is a secret. */
static void add_shown(StrList *shown, const char *word, const char *previous)
{
    size_t name = text_starts_with(word, "--env=") ? strlen("--env=") : 0;
    const char *equals = name || text_equal(previous, "--env") ? strchr(word + name, '=') : NULL;
    AUTO_FREE char *text =
        equals ? xasprintf("%.*s=...", (int)(equals - word), word) : xstrdup(word);

    strlist_take(shown, *text && !strpbrk(text, " \"'") ? xstrdup(text) : rewrite_quote(text));
}

/* The server's own arguments never change, and may hold secrets, so they are only counted. */
static void print_command(char mark, const StrList *words, size_t from, size_t command,
                          size_t total)
{
    AUTO_STRLIST StrList shown = {0};
    size_t hidden = total - command - 1;

    for (size_t i = from; i <= command; i++)
        add_shown(&shown, words->items[i], i ? words->items[i - 1] : "");
    if (hidden)
        strlist_addf(&shown, "[%zu argument%s]", hidden, hidden == 1 ? "" : "s");

    AUTO_FREE char *line = strlist_join(&shown, " ");

    terminal_line("    %c %s", mark, line);
}

__attribute__((format(printf, 3, 4))) static void
print_entry(const ClientFile *file, const Entry *entry, const char *format, ...)
{
    size_t line = 0;
    size_t column = 0;
    va_list args;

    va_start(args, format);
    AUTO_FREE char *verdict = xvasprintf(format, args);
    va_end(args);
    tree_locate(&file->tree, entry->value->name_start, &line, &column);
    terminal_line("  %s%s%s, line %zu%s: %s", entry->name, entry->scope ? " in " : "",
                  entry->scope ?: "", line, entry->is_disabled ? " (disabled)" : "", verdict);
}

/* --yes is no answer to these: whoever gave it has not seen them. */
static bool judge_grant(void *context, const Site *site, const Grant *grant)
{
    const Editor *editor = context;
    bool differs = grant->real && !text_equal(grant->real, grant->value);

    return !editor->is_agreed && !editor->is_dry_run &&
           terminal_ask("  Give %s '%s %s'%s%s? Take care: %s.", site->entry->name, grant->flag,
                        grant->value, differs ? ", which is " : "", differs ? grant->real : "",
                        grant->doubt) == ANSWER_YES;
}

static void print_proposal(const Editor *editor, const Entry *entry, const Proposal *proposal)
{
    const Profile *profile = proposal->profile;
    AUTO_STRLIST StrList words = {0};
    AUTO_FREE char *about = !profile ? xstrdup("default: there is none for this server")
                            : profile->tested
                                ? xasprintf("%s, tested with %s", profile->name, profile->tested)
                                : xasprintf("%s, not tested with the real server", profile->name);

    strlist_add(&words, editor->view.program);
    strlist_split(&words, "run --name", " ");
    strlist_add(&words, proposal->name);
    for (size_t i = 0; i < proposal->flags.count; i++)
        strlist_add(&words, proposal->flags.items[i]);
    strlist_add(&words, "--");
    strlist_add(&words, entry->words.items[0]);
    print_command('-', &entry->words, 0, 0, entry->words.count);
    print_command('+', &words, 0, words.count - 1, words.count - 1 + entry->words.count);
    client_view_print_row("profile", about);
    if (proposal->policy)
        client_view_print_policy(proposal->policy);
    if (profile && profile->note)
        client_view_print_row("note", profile->note);
    for (size_t i = 0; i < proposal->warnings.count; i++)
        client_view_print_row("warning", proposal->warnings.items[i]);
}

static void mend_program(Editor *editor, ClientFile *file, const Site *site)
{
    const Entry *entry = site->entry;

    /* Its flags are someone else's, and nobody here has seen them. */
    if (!site->is_trusted) {
        print_entry(file, entry,
                    "NOT WRAPPED: its mcpcage is another one; unwrap it, and wrap it again");
        editor->view.has_problem = true;
        return;
    }
    print_entry(file, entry, "mcpcage has moved");
    print_command('-', &entry->words, 0, 0, entry->words.count);
    terminal_line("    + %s [%zu arguments]", editor->view.program, entry->words.count - 1);
    rewrite_program(entry, editor->view.program, &file->splices);
    editor->changes++;
}

/* A repository can ship an entry that is wrapped already, with any flags. */
static void report_wrapped(Editor *editor, const ClientFile *file, const Site *site)
{
    AUTO_JSON json_t *status = status_describe(site, &file->tree, editor->view.program);
    const char *reason = json_string_value(json_object_get(status, "reason"));

    print_entry(file, site->entry, "already wrapped%s%s", reason ? ", BUT " : "", reason ?: "");
    editor->view.has_problem |= reason != NULL;
    if (!reason && !site->is_trusted)
        client_view_print_policy(json_object_get(status, "policy"));
    client_view_print_warnings(status);
}

static void wrap_entry(void *context, ClientFile *file, const Site *site)
{
    Editor *editor = context;
    const Entry *entry = site->entry;
    const char *program = editor->view.program;
    AUTO_PROPOSAL Proposal proposal = {0};

    if (entry->kind != ENTRY_COMMAND) {
        print_entry(file, entry, "%s, so there is nothing to wrap",
                    entry->kind == ENTRY_REMOTE ? "it is remote" : "it has no command");
        return;
    }

    const char *command = entry->words.items[0];

    if (wrapping_read(entry, program).is_wrapped) {
        if (site->is_trusted ? *command == '/' && access(command, X_OK) < 0
                             : !own_program_is(command))
            mend_program(editor, file, site);
        else
            report_wrapped(editor, file, site);
        return;
    }
    if (entry->has_client_sandbox && site->is_trusted) {
        print_entry(file, entry, "left to the client's own sandbox");
        return;
    }
    if (has_placeholder(site->location->client, program))
        proposal.obstacle = xasprintf("the client would expand part of the path %s", program);
    else
        proposal_make(site, &editor->profiles, judge_grant, editor, &proposal);
    if (proposal.obstacle) {
        print_entry(file, entry, "NOT WRAPPED: %s", proposal.obstacle);
        editor->view.has_problem = true;
        return;
    }
    print_entry(file, entry, "%s", proposal.subject);
    print_proposal(editor, entry, &proposal);
    rewrite_wrap(&file->tree, site->location->client->syntax, entry, program, proposal.name,
                 &proposal.flags, &file->splices);
    editor->changes++;
}

static void unwrap_entry(void *context, ClientFile *file, const Site *site)
{
    Editor *editor = context;
    const Entry *entry = site->entry;
    const StrList *words = &entry->words;
    Wrapping wrapping = wrapping_read(entry, editor->view.program);

    if (!wrapping.is_wrapped) {
        print_entry(file, entry, "not wrapped");
    } else if (!wrapping.first) {
        print_entry(file, entry, "left as it is: its command is in mcpcage's config file");
    } else if (!wrapping.is_by_wrap && !editor->takes_all) {
        print_entry(file, entry, "left as it is: it was wrapped by hand; --all unwraps it too");
    } else {
        print_entry(file, entry, "will run unconfined");
        print_command('-', words, 0, wrapping.first, words->count);
        print_command('+', words, wrapping.first, wrapping.first, words->count);
        rewrite_unwrap(&file->tree, entry, wrapping.first, &file->splices);
        editor->changes++;
    }
}

static void write_file(Editor *editor, ClientFile *file, bool wraps)
{
    const Location *location = file->location;
    AUTO_FREE char *backup = NULL;
    Error err;

    /* The default store is hidden from every server, whichever store that one uses. */
    if (client_file_write(file, editor->view.places.default_store, &backup, &err) < 0) {
        client_view_complain(&editor->view, &err);
        return;
    }
    terminal_line("Changed %s; restart %s to use it.", location->path, location->client->id);
    terminal_line("  The old file is %s", backup);
    if (location->project && wraps)
        terminal_line("  It now holds a path of this machine, so do not commit the change.");
    else if (!location->project && location->client->writes_back)
        terminal_line("  If the client is running, it may undo this; 'mcpcage status' will tell.");
}

static int confirm(const Editor *editor, const char *verb, Error *err)
{
    Answer answer = editor->is_agreed ? ANSWER_YES
                                      : terminal_ask("%s %zu server%s?", verb, editor->changes,
                                                     editor->changes == 1 ? "" : "s");

    if (answer == ANSWER_YES)
        return 0;
    if (answer == ANSWER_NO)
        return error_set(err, ECANCELED, "nothing was changed");
    error_fill(err, ENOTTY, "nothing was changed, since there is no terminal to ask at");
    return error_mend(err, "add --yes to make these changes");
}

static int edit_files(Editor *editor, const char *verb, SiteVisitor *edit)
{
    ClientView *view = &editor->view;
    Error err;

    for (size_t i = 0; !editor->is_dry_run && i < view->files.count; i++)
        user_file_sweep(&view->files.items[i].file);
    client_view_visit(view, true, edit, editor);
    if (!view->locations.count)
        printf("Found no client's file. --client and --file name one.\n");
    else if (!editor->changes)
        printf("Nothing to change.\n");
    else if (editor->is_dry_run)
        printf("Nothing was changed: this was a dry run.\n");
    else if (confirm(editor, verb, &err) < 0)
        client_view_complain(view, &err);
    else
        for (size_t i = 0; i < view->files.count; i++)
            if (view->files.items[i].splices.count)
                write_file(editor, &view->files.items[i], edit == wrap_entry);
    return view->has_problem ? EXIT_PROBLEM : 0;
}

#define EDITOR_FLAGS(editor)                                                \
    CLIENT_VIEW_FLAGS((editor).view), {"--yes", .on = &(editor).is_agreed}, \
        {"-y", .on = &(editor).is_agreed},                                  \
    {                                                                       \
        "--dry-run", .on = &(editor).is_dry_run                             \
    }

int command_wrap(int argc, char **argv)
{
    AUTO_EDITOR Editor editor = {0};
    AUTO_PROBLEMS Problems problems = {0};
    const Flag flags[] = {EDITOR_FLAGS(editor), {0}};
    int status = client_view_open(&editor.view, "wrap", flags, argc, argv);
    Error err;

    if (status)
        return status;
    profiles_load(editor.view.places.config_folder, editor.view.places.home, &editor.profiles,
                  &problems);
    /* The server that a broken profile is for would get the default one, which is wider. */
    if (problems_first(&problems, &err) < 0)
        return exit_status_of(-1, &err);
    return edit_files(&editor, "Wrap", wrap_entry);
}

int command_unwrap(int argc, char **argv)
{
    AUTO_EDITOR Editor editor = {0};
    const Flag flags[] = {EDITOR_FLAGS(editor), {"--all", .on = &editor.takes_all}, {0}};

    return client_view_open(&editor.view, "unwrap", flags, argc, argv)
               ?: edit_files(&editor, "Unwrap", unwrap_entry);
}
