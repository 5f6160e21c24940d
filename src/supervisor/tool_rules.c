#include "supervisor/tool_rules.h"

#include <fnmatch.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "store/tool_pins.h"

enum {
    TOOLS_MAX = 4096, /* Pinned ones, and as many pending. */
};

struct ToolRules {
    const Policy *policy;
    Notifier notifier;
    ToolPins pins;

    /* This run began before the first use was over. One that began later never pins by itself,
     * even if the file goes missing. */
    bool may_pin;

    /* The pins that this run's server has departed from, by name. The file's pending definitions
     * are not enough: another copy of the server may withdraw those. */
    json_t *held;
};

static bool matches(const StrList *globs, const char *name, int flags)
{
    for (size_t i = 0; i < globs->count; i++)
        if (text_equal(globs->items[i], name) || fnmatch(globs->items[i], name, flags) == 0)
            return true;
    return false;
}

/* The key of the list that refuses the tool, or NULL. Some servers take a name in any case. */
static const char *refusing_list(const ToolsPolicy *tools, const char *name)
{
    if (matches(&tools->deny, name, FNM_CASEFOLD))
        return "tools.deny";
    return tools->allows_only_some && !matches(&tools->allow, name, 0) ? "tools.allow" : NULL;
}

static void report_held(const ToolRules *rules, const char *name, const char *change,
                        const char *because)
{
    AUTO_JSON json_t *fields = json_new_object();
    AUTO_FREE char *message = xasprintf("held back the tool %s, %s (tools.pin)", name, because);
    AUTO_FREE char *mend =
        xasprintf("to see it and allow it, run 'mcpcage tools approve %s'", rules->policy->name);

    json_put(fields, "tool", json_text(name));
    json_put(fields, "change", json_text(change));
    notify(&rules->notifier, &(Notice){NOTICE_DENIAL, "tool-held", message,
                                       text_equal(change, "unreadable") ? NULL : mend, fields});
}

static bool put_bounded(json_t *table, const char *name, json_t *value)
{
    if (json_object_size(table) >= TOOLS_MAX && !json_object_get(table, name))
        return false;
    json_put(table, name, json_incref(value));
    return true;
}

/* NULL for one that cannot be pinned. */
static json_t *stored_form(Span definition)
{
    AUTO_JSON json_t *tree = tool_definition_parse(definition.text, definition.length);

    return tree ? must_have(json_stringn(definition.text, definition.length)) : NULL;
}

/* Returns whether the pins have changed. */
static bool judge_by_pin(ToolRules *rules, ListedTool *tool, bool was_asked_for)
{
    ToolPins *pins = &rules->pins;
    AUTO_JSON json_t *listed = stored_form(tool->definition);
    const json_t *pinned = json_object_get(pins->pinned, tool->name);

    tool->may_pass = tool_definitions_agree(listed, pinned);
    if (!was_asked_for)
        return false;
    if (tool->may_pass) {
        (void)json_object_del(rules->held, tool->name);
        return json_object_del(pins->pending, tool->name) == 0;
    }
    if (listed && !pinned && rules->may_pin && !pins->is_sealed) {
        tool->may_pass = put_bounded(pins->pinned, tool->name, listed);
        if (tool->may_pass)
            return true;
    }
    if (pinned)
        json_put(rules->held, tool->name, json_incref((json_t *)pinned));
    if (!listed) {
        report_held(rules, tool->name, "unreadable",
                    "whose definition is over 256K, repeats a key or holds half a surrogate pair");
        return false;
    }
    report_held(rules, tool->name, pinned ? "changed" : "new",
                pinned ? "whose definition has changed" : "which is new");
    return !tool_definitions_agree(listed, json_object_get(pins->pending, tool->name)) &&
           put_bounded(pins->pending, tool->name, listed);
}

static int judge_by_pins(ToolRules *rules, ToolPage *page, Error *err)
{
    ToolPins *pins = &rules->pins;
    AUTO_CLOSE int lock = -1;
    bool has_changed = false;

    if (tool_pins_lock(pins, &lock, err) < 0)
        return -1;

    size_t pinned_before = json_object_size(pins->pinned);

    for (size_t i = 0; i < page->count; i++)
        if (page->items[i].may_pass && judge_by_pin(rules, &page->items[i], page->was_asked_for))
            has_changed = true;

    size_t count = json_object_size(pins->pinned);

    /* An empty list is no first use: a server that is not logged in yet may give one. */
    if (!pins->is_sealed && page->was_asked_for && page->ends_list && count > 0) {
        pins->is_sealed = true;
        has_changed = true;
    }
    if (has_changed && tool_pins_save(pins, err) < 0) {
        if (count > pinned_before)
            return -1;
        notify_text(&rules->notifier, NOTICE_DENIAL, "tool-held",
                    "cannot record the tools that wait for approval: %s", err->message);
    }
    if (count > pinned_before)
        notify_text(&rules->notifier, NOTICE_RECORD, "tools-pinned",
                    "pinned %zu tools at their first use", count - pinned_before);
    return 0;
}

static void judge_page(void *context, ToolPage *page)
{
    ToolRules *rules = context;
    Error err;

    for (size_t i = 0; i < page->count; i++) {
        const char *list = refusing_list(&rules->policy->tools, page->items[i].name);

        page->items[i].may_pass = !list;
        if (list)
            notify_step(&rules->notifier, "left the tool %s out of a list (%s)",
                        page->items[i].name, list);
    }
    if (!rules->policy->tools.pin || judge_by_pins(rules, page, &err) == 0)
        return;
    for (size_t i = 0; i < page->count; i++)
        page->items[i].may_pass = false;
    error_add_context(&err, "held back a list of tools, since their pins cannot be kept");
    notify(&rules->notifier, &(Notice){NOTICE_DENIAL, "tool-held", err.message, err.mend, NULL});
}

/* A server that never ends its list must not keep the first use open. */
static int seal(ToolPins *pins, Error *err)
{
    AUTO_CLOSE int lock = -1;

    if (tool_pins_lock(pins, &lock, err) < 0)
        return -1;
    pins->is_sealed = true;
    return tool_pins_save(pins, err);
}

static int check_pin(ToolRules *rules, const char *name, Error *err)
{
    ToolPins *pins = &rules->pins;

    if (tool_pins_refresh(pins, err) < 0)
        return -1;
    if (json_object_size(pins->pinned) == 0 && rules->may_pin)
        return 0;
    if (!pins->is_sealed && rules->may_pin && seal(pins, err) < 0)
        return -1;

    const json_t *pinned = json_object_get(pins->pinned, name);
    bool is_pending = json_object_get(pins->pending, name) != NULL;

    /* An approval replaces the pin, which then differs from the held one. */
    if (pinned && !is_pending && !json_equal(pinned, json_object_get(rules->held, name)))
        return 0;
    error_fill(err, EPERM, "%s (tools.pin)",
               pinned ? "its definition has changed" : "it has not been approved");
    return error_mend(err, "to allow it, %srun 'mcpcage tools approve %s'",
                      is_pending ? "" : "let the client list the tools, then ",
                      rules->policy->name);
}

static int judge_call(void *context, const char *name, const char **ret_rule, Error *err)
{
    ToolRules *rules = context;
    const char *list = refusing_list(&rules->policy->tools, name);

    if (!list && (!rules->policy->tools.pin || check_pin(rules, name, err) == 0))
        return 0;
    *ret_rule = list ?: "tools.pin";
    if (list && text_equal(list, "tools.deny")) {
        error_fill(err, EPERM, "it is in tools.deny");
        error_add_mend(err, "to allow it, take it out of tools.deny (--deny-tool)");
    } else if (list) {
        error_fill(err, EPERM, "it is not in tools.allow");
        error_add_mend(err, "to allow it, add it to tools.allow (--allow-tool)");
    } else if (!*err->mend) {
        error_add_mend(err, "check that the store is writable and has room");
    }
    return error_wrap(err, "refused a call of the tool %.200s", name);
}

ToolJudge tool_rules_judge(ToolRules *rules)
{
    return (ToolJudge){judge_page, judge_call, rules};
}

int tool_rules_new(const Policy *policy, int server_fd, const Notifier *notifier, ToolRules **ret,
                   Error *err)
{
    ToolRules *rules = xcalloc(1, sizeof *rules);

    rules->policy = policy;
    rules->notifier = *notifier;
    rules->held = json_new_object();
    if (policy->tools.pin && tool_pins_open(server_fd, &rules->pins, err) < 0) {
        tool_rules_free(rules);
        return -1;
    }
    rules->may_pin = !rules->pins.is_sealed;
    *ret = rules;
    return 0;
}

void tool_rules_enlist(ToolRules *rules, Steward *steward)
{
    if (rules->policy->tools.pin)
        tool_pins_enlist(&rules->pins, steward);
}

void tool_rules_free(ToolRules *rules)
{
    if (!rules)
        return;
    tool_pins_close(&rules->pins);
    json_decref(rules->held);
    free(rules);
}
