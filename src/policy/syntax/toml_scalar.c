#include "policy/syntax/toml_scalar.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* Finds where the content that starts at `from` ends. */
static int find_closer(const Tree *tree, size_t start, size_t from, size_t *ret, Error *err)
{
    const char *text = tree->text;
    const char quote[] = {text[start], '\0'};
    bool is_long = from - start == 3;

    for (size_t at = from; text[at]; at++) {
        size_t run = strspn(text + at, quote);

        if (run >= from - start) {
            /* Up to two quotes before the closing three are content. */
            *ret = at + (!is_long ? 0 : run > 5 ? 2 : run - 3);
            return 0;
        }
        if (text[at] == '\\' && *quote == '"' && (text[at + 1] == '"' || text[at + 1] == '\\'))
            at++;
        else if (!is_long && (text[at] == '\n' || text[at] == '\r'))
            return tree_error(tree, start, "this string is not closed on its line", err);
        else if (iscntrl((unsigned char)text[at]) && !strchr("\t\r\n", text[at]))
            return tree_error(tree, at, "a control character in a string must be an escape", err);
    }
    return tree_error(tree, start, "the file ends inside this string", err);
}

/* Starts at the backslash. */
static int read_escape(const Tree *tree, size_t *at, char **to, Error *err)
{
    static const char letters[] = "\"\\befnrt";
    static const char meanings[] = "\"\\\b\x1b\f\n\r\t";
    const char *after = tree->text + *at + 1;
    const char *letter = strchr(letters, *after);
    size_t digits = *after == 'x' ? 2 : *after == 'u' ? 4 : *after == 'U' ? 8 : 0;
    unsigned point = 0;

    if (letter) {
        *(*to)++ = meanings[letter - letters];
        *at += 2;
    } else if (after[strspn(after, " \t\r")] == '\n') {
        *at += 1 + strspn(after, " \t\r\n");
    } else if (digits && hex_read(after + 1, digits, &point) && point <= 0x10ffff &&
               (point < 0xd800 || point > 0xdfff)) {
        *to = utf8_put(*to, point);
        *at += 2 + digits;
    } else {
        return tree_error(tree, *at, "this is not an escape; write a backslash as \\\\", err);
    }
    return 0;
}

int toml_read_string(const Tree *tree, size_t *at, char **ret, Error *err)
{
    const char *text = tree->text;
    char quote = text[*at];
    size_t quotes = text[*at + 1] == quote && text[*at + 2] == quote ? 3 : 1;
    size_t from = *at + quotes;
    size_t end = 0;

    if (find_closer(tree, *at, from, &end, err) < 0)
        return -1;

    AUTO_FREE char *string = xcalloc(end - from + 1, 1);
    char *to = string;

    from += text_starts_with(text + from, "\r\n") ? 2 : text[from] == '\n';
    while (from < end) {
        if (text[from] != '\\' || quote != '"')
            *to++ = text[from++];
        else if (read_escape(tree, &from, &to, err) < 0)
            return -1;
    }
    *at = end + quotes;
    *ret = TAKE_PTR(string);
    return 0;
}

static bool is_number_or_date(const char *word)
{
    const char *rest = word + (*word == '+' || *word == '-');

    if (text_equal(rest, "inf") || text_equal(rest, "nan"))
        return true;
    if (word[0] == '0' && word[1] && strchr("xob", word[1]))
        return word[2] && !word[2 + strspn(word + 2, DIGITS "abcdefABCDEF_")];
    return isdigit((unsigned char)*rest) && !rest[strspn(rest, DIGITS "_+-.: eETtZz")] &&
           strchr(rest, '.') == strrchr(rest, '.');
}

int toml_read_word(const Tree *tree, size_t *at, char **ret, Error *err)
{
    static const char allowed[] = DIGITS LETTERS "_+-.:";
    const char *start = tree->text + *at;
    size_t length = strspn(start, allowed);

    /* A space may part a date from its time. */
    if (length == strlen("2000-01-01") && start[4] == '-' && start[length] == ' ' &&
        isdigit((unsigned char)start[length + 1]))
        length += 1 + strspn(start + length + 1, allowed);

    AUTO_FREE char *word = xstrndup(start, length);

    if (!text_equal(word, "true") && !text_equal(word, "false") && !is_number_or_date(word))
        return tree_error(tree, *at,
                          *start ? "a value is expected here; text goes in straight quotes"
                                 : "the file ends too early",
                          err);
    *at += length;
    *ret = TAKE_PTR(word);
    return 0;
}
