#include "clients/rewrite.h"

#include <ctype.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

#define SPACE " \t\r\n"

char *rewrite_quote(const char *text)
{
    char *quoted = xcalloc(strlen(text) + 1, strlen("\\u0000"));
    char *to = quoted;

    *to++ = '"';
    for (; *text; text++) {
        if (iscntrl((unsigned char)*text)) {
            to += snprintf(to, sizeof "\\u0000", "\\u%04x", (unsigned)*text);
            continue;
        }
        if (*text == '"' || *text == '\\')
            *to++ = '\\';
        *to++ = *text;
    }
    *to = '"';
    return quoted;
}

static void add_splice(Splices *splices, size_t start, size_t end, char *text)
{
    *LIST_APPEND(splices) = (Splice){start, end, text};
}

static char *bytes_between(const Tree *tree, size_t start, size_t end)
{
    return xstrndup(tree->text + start, end - start);
}

/* The line end and the indentation before `at`, if nothing else precedes it on its line. */
static char *break_before(const Tree *tree, size_t at)
{
    size_t start = at;

    while (start && isblank((unsigned char)tree->text[start - 1]))
        start--;
    if (!start || !strchr("\r\n", tree->text[start - 1]))
        return NULL;
    start--;
    if (start && text_starts_with(tree->text + start - 1, "\r\n"))
        start--;
    return bytes_between(tree, start, at);
}

/* What follows a comma within a line: nothing in a file that is written without spaces. */
static const char *gap_of(const Tree *tree, const Value *command)
{
    return strchr(SPACE, tree->text[command->start - 1]) ? " " : "";
}

/* The words as items of a list, with `between` after each comma, but `gap` before a flag's value.
 */
static char *join_items(const StrList *words, const char *between, const char *gap)
{
    AUTO_STRLIST StrList pieces = {0};

    for (size_t i = 0; i < words->count; i++) {
        if (i)
            strlist_addf(&pieces, ",%s", text_starts_with(words->items[i], "--") ? between : gap);
        strlist_take(&pieces, rewrite_quote(words->items[i]));
    }
    return strlist_join(&pieces, "");
}

/* `last` is an item that is spelled already, or NULL. */
static void insert_items(const Tree *tree, const Value *list, const StrList *words,
                         const char *last, const char *gap, Splices *splices)
{
    bool is_empty = !list->children.count;
    size_t at = is_empty ? list->start + 1 : list->children.items[0]->start;
    AUTO_FREE char *line_break = break_before(tree, at);
    const char *between = line_break ?: gap;
    AUTO_FREE char *items = join_items(words, between, gap);
    AUTO_FREE char *all = last ? xasprintf("%s,%s%s", items, between, last) : xstrdup(items);

    add_splice(splices, at, at, is_empty ? xstrdup(all) : xasprintf("%s,%s", all, between));
}

static void add_args_member(const Tree *tree, FileSyntax syntax, const Value *command,
                            const char *items, Splices *splices)
{
    const char *gap = gap_of(tree, command);
    AUTO_FREE char *line_break = break_before(tree, command->member_start);
    AUTO_FREE char *dots = bytes_between(tree, command->member_start, command->name_start);
    AUTO_FREE char *member = syntax == SYNTAX_TOML
                                 ? xasprintf("%sargs%s=%s[%s]", dots, gap, gap, items)
                                 : xasprintf("\"args\":%s[%s]", gap, items);
    size_t at = command->end;

    if (!command->is_statement) {
        add_splice(splices, at, at, xasprintf(",%s%s", line_break ?: gap, member));
        return;
    }
    at += strcspn(tree->text + at, "\r\n"); /* A comment stays with the command. */
    add_splice(splices, at, at,
               xasprintf("%s%s",
                         line_break
                             ?: tree->text[at] == '\r' ? "\r\n"
                                                       : "\n",
                         member));
}

void rewrite_program(const Entry *entry, const char *program, Splices *splices)
{
    const Value *command = entry->command;
    const Value *old = command->kind == VALUE_LIST ? command->children.items[0] : command;

    add_splice(splices, old->start, old->end, rewrite_quote(program));
}

void rewrite_wrap(const Tree *tree, FileSyntax syntax, const Entry *entry, const char *program,
                  const char *name, const StrList *flags, Splices *splices)
{
    const Value *command = entry->command;
    const char *gap = gap_of(tree, command);
    bool is_one_list = command->kind == VALUE_LIST;
    AUTO_STRLIST StrList words = {0};

    if (is_one_list)
        strlist_add(&words, program);
    strlist_add(&words, "run");
    if (is_one_list || entry->args) {
        strlist_add(&words, "--name");
        strlist_add(&words, name);
    } else {
        strlist_addf(&words, "--name=%s", name);
    }
    for (size_t i = 0; i < flags->count; i++)
        strlist_add(&words, flags->items[i]);
    strlist_add(&words, "--");
    if (is_one_list) {
        insert_items(tree, command, &words, NULL, gap, splices);
        return;
    }

    AUTO_FREE char *spelled = bytes_between(tree, command->start, command->end);

    rewrite_program(entry, program, splices);
    if (entry->args) {
        insert_items(tree, entry->args, &words, spelled, gap, splices);
    } else {
        AUTO_FREE char *ours = join_items(&words, gap, gap);
        AUTO_FREE char *items = xasprintf("%s,%s%s", ours, gap, spelled);

        add_args_member(tree, syntax, command, items, splices);
    }
}

static size_t skip(const Tree *tree, size_t at, const char *letters)
{
    return at + strspn(tree->text + at, letters);
}

/* Whether a comma follows `at`, after nothing but space. If so, gives where the space after it
 * ends. */
static bool skip_comma(const Tree *tree, size_t at, size_t *ret)
{
    at = skip(tree, at, SPACE);
    if (tree->text[at] == ',')
        *ret = skip(tree, at + 1, SPACE);
    return tree->text[at] == ',';
}

/* Takes a line out of a TOML table, unless a comment would be lost. */
static bool remove_statement(const Tree *tree, const Value *member, Splices *splices)
{
    AUTO_FREE char *line_break = break_before(tree, member->member_start);
    size_t end = skip(tree, member->end, " \t");

    if (!line_break || tree->text[end] == '#')
        return false;
    add_splice(splices, member->member_start - strlen(line_break), end, xstrdup(""));
    return true;
}

/* For a member between braces: takes it out with the comma before it, or else the one after it. */
static bool remove_listed(const Tree *tree, const Value *map, const Value *member, Splices *splices)
{
    size_t next = 0;

    for (size_t i = 0; i < map->children.count; i++) {
        const Value *other = map->children.items[i];

        if (other->making == MADE_INLINE && skip_comma(tree, other->end, &next) &&
            next == member->member_start) {
            add_splice(splices, other->end, member->end, xstrdup(""));
            return true;
        }
    }
    if (!skip_comma(tree, member->end, &next))
        return false;
    add_splice(splices, member->member_start, next, xstrdup(""));
    return true;
}

/* Passes over space and comments of either syntax, in a text that has been parsed. */
static size_t skip_comments(const Tree *tree, size_t at)
{
    for (at = skip(tree, at, SPACE); tree->text[at] == '/' || tree->text[at] == '#';) {
        const char *here = tree->text + at;
        const char *close = text_starts_with(here, "/*") ? strstr(here + 2, "*/") : NULL;

        at = skip(tree, at + (close ? (size_t)(close + 2 - here) : strcspn(here, "\r\n")), SPACE);
    }
    return at;
}

/* Removes the first `count` items, with the comma after them. A comment after the last stays. */
static void remove_items(const Tree *tree, const Value *list, size_t count, Splices *splices)
{
    const Values *items = &list->children;
    size_t end = items->items[count - 1]->end;
    size_t comma = skip_comments(tree, end);

    if (!skip_comma(tree, end, &end) && tree->text[comma] == ',')
        add_splice(splices, comma, comma + 1, xstrdup(""));
    add_splice(splices, items->items[0]->start, end, xstrdup(""));
}

void rewrite_unwrap(const Tree *tree, const Entry *entry, size_t first, Splices *splices)
{
    const Value *command = entry->command;
    const Value *args = entry->args;

    if (command->kind == VALUE_LIST) {
        remove_items(tree, command, first, splices);
        return;
    }

    const Value *own = args->children.items[first - 1];
    bool was_added =
        first + 1 == entry->words.count && text_starts_with(entry->words.items[2], "--name=");

    /* An argument may be a bare word, as a command may not. */
    add_splice(splices, command->start, command->end,
               own->kind == VALUE_STRING ? bytes_between(tree, own->start, own->end)
                                         : rewrite_quote(entry->words.items[first]));
    if (!was_added || !(args->is_statement ? remove_statement(tree, args, splices)
                                           : remove_listed(tree, entry->holder, args, splices)))
        remove_items(tree, args, first, splices);
}

static int by_start(const void *a, const void *b)
{
    const Splice *left = a;
    const Splice *right = b;

    return (left->start > right->start) - (left->start < right->start);
}

char *splices_apply(const Tree *tree, Splices *splices)
{
    AUTO_STRLIST StrList pieces = {0};
    size_t at = 0;

    if (splices->count)
        qsort(splices->items, splices->count, sizeof *splices->items, by_start);
    for (size_t i = 0; i < splices->count; i++) {
        strlist_take(&pieces, bytes_between(tree, at, splices->items[i].start));
        strlist_add(&pieces, splices->items[i].text);
        at = splices->items[i].end;
    }
    strlist_add(&pieces, tree->text + at);
    return strlist_join(&pieces, "");
}

void splices_clear(Splices *splices)
{
    for (size_t i = 0; i < splices->count; i++)
        free(splices->items[i].text);
    free(splices->items);
    *splices = (Splices){0};
}
