/* `tools list` and `tools approve`: a server's pins, and what waits for approval. */
#include <stdio.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/diff.h"
#include "base/exit_code.h"
#include "base/json.h"
#include "base/terminal.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/store_view.h"
#include "policy/spelling.h"
#include "store/tool_pins.h"

enum {
    DIFF_CONTEXT = 3,
    SUMMARY_CHARACTERS = 60,
};

typedef struct {
    const char *server, *only_tool;
    bool json, yes, dry_run;
} Wishes;

static void add_names(json_t *table, StrList *names)
{
    for (void *at = json_object_iter(table); at; at = json_object_iter_next(table, at))
        strlist_add_once(names, json_object_iter_key(at));
    strlist_sort(names);
}

static json_t *definition_of(const json_t *table, const char *name)
{
    const json_t *text = json_object_get(table, name);

    return text ? tool_definition_parse(json_string_value(text), json_string_length(text)) : NULL;
}

static const char *state_of(const ToolPins *pins, const char *name)
{
    if (!json_object_get(pins->pending, name))
        return "pinned";
    return json_object_get(pins->pinned, name) ? "changed" : "new";
}

static void print_json(const ToolPins *pins, const StrList *names)
{
    AUTO_JSON json_t *tools = json_new_array();

    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[i];
        json_t *tool = json_new_object();

        json_put(tool, "name", json_text(name));
        json_put(tool, "state", json_text(state_of(pins, name)));
        json_put(tool, "pinned", definition_of(pins->pinned, name) ?: json_null());
        json_put(tool, "pending", definition_of(pins->pending, name) ?: json_null());
        json_push(tools, tool);
    }
    output_json_line(tools);
}

/* The start of the approved description. One that is not approved is shown only in full. */
static char *summary_of(const ToolPins *pins, const char *name)
{
    AUTO_JSON json_t *definition = definition_of(pins->pinned, name);
    const char *text = json_string_at(definition, "description");
    size_t size = strcspn(text, "\r\n");
    size_t length = 0;
    uint32_t point;

    for (int i = 0; i < SUMMARY_CHARACTERS && length < size; i++)
        length += text_character(text + length, size - length, &point);

    AUTO_FREE char *start = xasprintf("%.*s%s", (int)length, text, text[length] ? "..." : "");

    return text_revealed(start);
}

static int list_tools(ToolPins *pins, const Wishes *wishes, Error *err)
{
    AUTO_STRLIST StrList names = {0};

    (void)err;
    add_names(pins->pinned, &names);
    add_names(pins->pending, &names);
    if (wishes->json) {
        print_json(pins, &names);
        return 0;
    }
    if (names.count == 0)
        terminal_line("%s has no pinned tools: it gets them when a client first lists its tools "
                      "under --pin-tools",
                      wishes->server);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *summary = summary_of(pins, names.items[i]);

        terminal_line("%-8s %-32s %s", state_of(pins, names.items[i]), names.items[i], summary);
    }
    if (json_object_size(pins->pending) > 0)
        terminal_line("To see what is held back and allow it, run 'mcpcage tools approve %s'.",
                      wishes->server);
    return 0;
}

static char *readable_definition(const json_t *table, const char *name)
{
    AUTO_JSON json_t *definition = definition_of(table, name);
    AUTO_FREE char *text =
        definition ? must_have(json_dumps(definition, JSON_INDENT(2) | JSON_SORT_KEYS)) : NULL;

    return text ? xasprintf("%s\n", text) : xstrdup("");
}

static void show_change(const ToolPins *pins, const char *name)
{
    AUTO_FREE char *before = readable_definition(pins->pinned, name);
    AUTO_FREE char *after = readable_definition(pins->pending, name);
    AUTO_STRLIST StrList lines = {0};

    terminal_line("%s (%s)", name, state_of(pins, name));
    diff_lines(before, after, DIFF_CONTEXT, &lines);
    for (size_t i = 0; i < lines.count; i++) {
        AUTO_FREE char *line = text_revealed(lines.items[i]);

        terminal_line("  %s", line);
    }
}

/* Pins the definitions that were shown, whatever the server has listed since. */
static int pin_shown(ToolPins *pins, json_t *shown, Error *err)
{
    AUTO_CLOSE int lock = -1;
    const char *name;
    json_t *definition;

    if (tool_pins_lock(pins, &lock, err) < 0)
        return -1;
    json_object_foreach(shown, name, definition)
    {
        json_put(pins->pinned, name, json_incref(definition));
        if (tool_definitions_agree(definition, json_object_get(pins->pending, name)))
            (void)json_object_del(pins->pending, name);
    }
    pins->is_sealed = true;
    return tool_pins_save(pins, err);
}

static int approve_tools(ToolPins *pins, const Wishes *wishes, Error *err)
{
    AUTO_STRLIST StrList names = {0};
    AUTO_JSON json_t *shown = json_new_object();

    add_names(pins->pending, &names);
    if (wishes->only_tool && !strlist_has(&names, wishes->only_tool)) {
        error_fill(err, ENOENT, "no tool '%s' of %s waits for approval", wishes->only_tool,
                   wishes->server);
        error_add_mend(err, "nor does any other");
        return spelling_mend(err, wishes->only_tool, &names, "these do:");
    }
    for (size_t i = 0; i < names.count; i++) {
        if (wishes->only_tool && !text_equal(names.items[i], wishes->only_tool))
            continue;
        show_change(pins, names.items[i]);
        json_put(shown, names.items[i],
                 json_incref(json_object_get(pins->pending, names.items[i])));
    }

    size_t count = json_object_size(shown);
    const char *plural = count == 1 ? "" : "s";

    if (count == 0)
        terminal_line("No tool of %s waits for approval.", wishes->server);
    if (count == 0 || wishes->dry_run)
        return 0;
    if (!wishes->yes && terminal_ask("Approve %zu tool%s?", count, plural) == ANSWER_NO)
        return error_set(err, ECANCELED, "nothing was approved");
    if (pin_shown(pins, shown, err) < 0)
        return error_wrap(err, "nothing was approved");
    terminal_line("Approved %zu tool%s. A client sees that when it next lists the tools.", count,
                  plural);
    return 0;
}

typedef int Action(ToolPins *pins, const Wishes *wishes, Error *err);

static int act(Action *action, StoreView *store, const Wishes *wishes, Error *err)
{
    AUTO_CLOSE int server = -1;
    __attribute__((cleanup(tool_pins_close))) ToolPins pins = {0};

    if (store_view_open(store, err) < 0 ||
        store_view_open_server(store, wishes->server, &server, err) < 0 ||
        tool_pins_open(server, &pins, err) < 0)
        return -1;
    return action(&pins, wishes, err);
}

int command_tools(int argc, char **argv)
{
    AUTO_STORE_VIEW StoreView store = {.fd = -1};
    Wishes wishes = {0};
    const Flag list_flags[] = {
        {"--json", .on = &wishes.json},
        {"--store", .value = &store.store_flag},
        {"--config", .value = &store.config_flag},
        {0},
    };
    const Flag approve_flags[] = {
        {"--tool", .value = &wishes.only_tool},    {"--yes", .on = &wishes.yes},
        {"--dry-run", .on = &wishes.dry_run},      {"--store", .value = &store.store_flag},
        {"--config", .value = &store.config_flag}, {0},
    };
    bool approves = argc > 0 && text_equal(argv[0], "approve");
    const Syntax syntax = {"tools", approves ? approve_flags : list_flags, &wishes.server,
                           "name the server whose tools you mean"};
    Error err;

    if (!approves && (argc == 0 || !text_equal(argv[0], "list"))) {
        error_fill(&err, EINVAL, "'tools' is followed by 'list NAME' or 'approve NAME'");
        error_add_mend(&err, "see 'mcpcage tools --help'");
        error_print(&err);
        return EXIT_USAGE;
    }
    if (!arguments_read(&syntax, argc - 1, argv + 1))
        return EXIT_USAGE;
    return exit_status_of(act(approves ? approve_tools : list_tools, &store, &wishes, &err), &err);
}
