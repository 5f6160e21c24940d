/* The scanner against Jansson, on random lines that are split at random. */
#include "seeded.h"

#include <stdio.h>

#include "base/alloc.h"
#include "mcp/json_span.h"
#include "oracle.h"

enum {
    ROUNDS = 3000
};

static Scanned whole, split;

static void put(FILE *out, const char *text)
{
    static const char *const spaces[] = {"", "", "", " ", "\t\r"};

    assert_true(fprintf(out, "%s%s", quoted(text), ONE_OF(spaces)) >= 0);
}

static void put_value(FILE *out, int depth, bool is_container)
{
    static const char *const keys[] = {
        "'id'",        "'i\\u0064'",      "'method'",        "'jsonrpc'", "'result'",
        "'error'",     "'params'",        "'p\\u0061rams'",  "'_meta'",   "'\\u005fmeta'",
        "'requestId'", "'progressToken'", "'progressToken'", "'idx'",     "''",
    };
    static const char *const scalars[] = {
        "0",
        "-17",
        "2.50",
        "3E+2",
        "true",
        "false",
        "null",
        "'2.0'",
        "'1'",
        "'\\\\'",
        "'\\\\\\''",
        "'}],{[:'",
        "'\\'id\\':1'",
        "''",
        "'longer than the words that are skimmed \\\\'",
        "'é\\u00e9\\t'",
        "'\\ud83d\\ude00\\u0000'",
    };

    if (!is_container && (depth > 4 || random_below(2) == 0)) {
        put(out, ONE_OF(scalars));
        return;
    }

    bool is_object = random_below(4) > 0;

    put(out, is_object ? "{" : "[");
    for (size_t left = random_below(7); left > 0; left--) {
        if (is_object) {
            put(out, ONE_OF(keys));
            put(out, ":");
        }
        put_value(out, depth + 1, false);
        put(out, left > 1 ? "," : "");
    }
    put(out, is_object ? "}" : "]");
}

static char *random_line(void)
{
    char *line = NULL;
    size_t size = 0;
    FILE *out = must_have(open_memstream(&line, &size));

    put_value(out, 0, true);
    assert_true(fprintf(out, "%*s", random_below(2) ? SCAN_PADDING : 0, "") >= 0);
    assert_int_equal(fclose(out), 0);
    return line;
}

/* Each piece has a size of its own, and no room to spare, so that a sanitizer sees a read past it.
 */
static void scan_split(const char *line, Scanned *ret)
{
    static const size_t longest[] = {1, 4, 100, 2000};
    size_t most = ONE_OF(longest);
    Scanner *scanner = scanner_new();

    ret->count = 0;
    for (size_t size = 0; *line; line += size) {
        size = strnlen(line, 1 + random_below(most));

        AUTO_FREE char *piece = memcpy(xcalloc(size, 1), line, size);

        for (size_t at = 0, used = 0; at < size; at += used)
            if (scanner_feed(scanner, piece + at, size - at, &used) == SCAN_MESSAGE &&
                ret->count < SCANNED_MAX)
                ret->messages[ret->count++] = *scanner_envelope(scanner);
    }
    ret->may_be_json = scanner_may_be_json(scanner);
    ret->is_lone = scanner_has_lone_message(scanner);
    scanner_free(scanner);
}

static void json_is_read_as_jansson_reads_it(void **state)
{
    size_t offered_tokens = 0;

    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_FREE char *line = random_line();
        AUTO_JSON json_t *parsed = json_loads(line, JSON_ALLOW_NUL, NULL);

        scan_split(line, &split);
        assert_property(parsed && scan_agrees(&split, parsed), line);
        offered_tokens += split.count > 0 && *split.messages[0].offered_token.text;
    }
    assert_property(offered_tokens > 0, "the generator, which should reach the deepest field");
}

/* The scanner and span_from_text are together what the tool guard and the gateway check with. */
static void damage_is_judged_as_jansson_judges_it(void **state)
{
    static const char damage[] = "{}[],:\"\\ \t01-+.eEutfn\x01\xa2";
    size_t accepted = 0;

    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_FREE char *line = random_line();
        size_t size = strlen(line);
        json_error_t error;
        Span checked;

        line[random_below(size)] = damage[random_below(sizeof damage - 1)];
        scan_line(line, size, size, &whole);
        scan_split(line, &split);
        assert_property(scans_are_equal(&whole, &split), line);

        AUTO_JSON json_t *parsed = json_loads(line, JSON_ALLOW_NUL, &error);
        bool is_accepted = split.may_be_json && span_from_text(line, size, &checked);

        if (parsed)
            assert_property(is_accepted && scan_agrees(&split, parsed), line);
        else
            assert_property(!is_accepted || is_refused_for_a_value(&error), line);
        accepted += is_accepted;
    }
    assert_property(accepted > ROUNDS / 20 && accepted < ROUNDS / 2, "the generator");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_is_read_as_jansson_reads_it),
        cmocka_unit_test(damage_is_judged_as_jansson_judges_it),
    };

    return cmocka_run_group_tests(tests, random_start, NULL);
}
