/* The keys of a profile's file. */
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "policy/config.h"
#include "policy/entry.h"
#include "policy/merge.h"
#include "policy/profile.h"
#include "policy/quantity.h"
#include "policy/spelling.h"

const char *const PROFILE_FOREIGN_KEYS[] = {"command", "args", "profile", NULL};

static void complain(const EntryReader *reader, const Node *node, const char *key,
                     const char *wanted)
{
    Error err;

    error_fill(&err, EINVAL, "%s takes %s", key, wanted);
    entry_report(reader, node, &err);
}

/* The place of the node's text among `words`, or -1 after a report. */
static int choose(const EntryReader *reader, const Node *node, const char *what, const char *words)
{
    AUTO_STRLIST StrList choices = {0};
    const char *text = node->kind == NODE_TEXT ? node->text : "";
    Error err;

    strlist_split(&choices, words, " ");
    for (size_t i = 0; i < choices.count; i++)
        if (text_equal(text, choices.items[i]))
            return (int)i;
    error_fill(&err, EINVAL, "unknown %s '%.*s'", what, key_shown_length(text), text);
    spelling_mend(&err, text, &choices, "write one of");
    entry_report(reader, node, &err);
    return -1;
}

static char *read_text(const EntryReader *reader, const Node *key, const Node *value)
{
    if (value->kind == NODE_TEXT && !node_is_null(value))
        return xstrdup(value->text);
    complain(reader, value, key->text, "text");
    return NULL;
}

static void read_words(const EntryReader *reader, const Node *key, const Node *value,
                       StrList *words)
{
    bool is_list = value->kind == NODE_LIST;

    for (size_t i = 0; i < (is_list ? value->children.count : 1); i++) {
        char *word = read_text(reader, key, is_list ? value->children.items[i] : value);

        if (word)
            strlist_take(words, word);
    }
}

static void read_rule(const EntryReader *reader, const Node *map, ArgumentRule *rule)
{
    int grant = -1;

    for (size_t i = 0; map->kind == NODE_MAP && i < map->children.count; i += 2) {
        const Node *key = map->children.items[i];
        const Node *value = map->children.items[i + 1];

        if (choose(reader, key, "key", "from grant default") < 0)
            continue;
        if (text_equal(key->text, "from"))
            read_words(reader, key, value, &rule->from);
        else if (text_equal(key->text, "grant"))
            grant = choose(reader, value, "grant", ARGUMENT_GRANT_NAMES);
        else
            rule->fallback = read_text(reader, key, value);
    }
    if (grant >= 0 && rule->from.count)
        rule->grant = (ArgumentGrant)grant;
    else
        complain(reader, map, "arguments", "items such as {from: --folder, grant: read}");
}

static void read_rules(const EntryReader *reader, const Node *list, ArgumentRules *rules)
{
    if (list->kind != NODE_LIST) {
        complain(reader, list, "arguments", "a list");
        return;
    }
    for (size_t i = 0; i < list->children.count; i++)
        read_rule(reader, list->children.items[i], LIST_APPEND(rules));
}

static void read_key(const EntryReader *reader, const Node *key, const Node *value,
                     Profile *profile)
{
    if (text_equal(key->text, "description"))
        profile->description = read_text(reader, key, value);
    else if (text_equal(key->text, "note"))
        profile->note = read_text(reader, key, value);
    else if (text_equal(key->text, "extends"))
        profile->extends = read_text(reader, key, value);
    else if (text_equal(key->text, "packages"))
        read_words(reader, key, value, &profile->packages);
    else if (text_equal(key->text, "arguments"))
        read_rules(reader, value, &profile->arguments);
    else if (text_equal(key->text, "policy"))
        entry_read(reader, value);
    else if (!text_equal(key->text, "tested"))
        choose(reader, key, "key",
               "version description extends packages tested note arguments policy");
    else if (value->kind != NODE_TEXT || !word_is(value->text, "false"))
        profile->tested = read_text(reader, key, value);
}

static void refuse_foreign_keys(const Level *level, Problems *problems)
{
    Error err;

    for (const char *const *key = PROFILE_FOREIGN_KEYS; *key; key++) {
        const Setting *setting = level_find(level, option_by_key(*key));

        if (!setting)
            continue;
        error_fill(&err, EINVAL, "%s: a profile cannot set %s", setting->origin, *key);
        error_add_mend(&err, "put it in the config file; to build on a profile, write 'extends'");
        problems_add(problems, &err);
    }
}

int profile_parse(Profile *profile, const char *label, const char *home, Error *err)
{
    __attribute__((cleanup(document_clear))) Document document = {0};
    AUTO_PROBLEMS Problems problems = {0};
    size_t setting_count = 0;
    const EntryReader reader = {label, &profile->level, &problems, &setting_count};

    if (document_parse(profile->text, label, &document, err) < 0)
        return -1;

    const Node *root = document.root;

    if (!root || root->kind != NODE_MAP) {
        error_fill(err, EINVAL, "%s:1:1: a profile is a map of keys and values", label);
        return error_mend(err, "start the file with 'version: 1'");
    }
    if (config_check_version(root, label, err) < 0)
        return -1;
    profile->level = (Level){.source = SOURCE_FILE, .folder = profile->folder};
    for (size_t i = 0; i < root->children.count; i += 2)
        read_key(&reader, root->children.items[i], root->children.items[i + 1], profile);
    refuse_foreign_keys(&profile->level, &problems);
    level_validate(&profile->level, home, &problems);
    return problems_first(&problems, err);
}
