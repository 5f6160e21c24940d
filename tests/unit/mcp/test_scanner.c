#include "unit.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "oracle.h"

static Scanned scanned;

static void assert_id(const char *line, const char *id)
{
    AUTO_FREE char *expected = xstrdup(quoted(id));
    const char *json = quoted(line);

    for (size_t piece = 1; piece <= strlen(json); piece++) {
        scan_line(json, strlen(json), piece, &scanned);
        assert_true(scanned.is_lone);
        assert_string_equal(scanned.messages[0].id.text, expected);
    }
}

static void finds_the_id_wherever_it_stands(void **state)
{
    (void)state;
    assert_id("{'id':7,'result':{}}", "7");
    assert_id(" { 'result' : [1,{'id':2}] ,\t'id' : 'a' } \r", "'a'");
    assert_id("{'result':'\\'id\\':3,\\\\','id':4}", "4");
    assert_id("{'\\u0069\\u0064':5}", "5");
    assert_id("{'params':{'id':1,'_meta':{'id':2}}}", "");
    assert_id("{'id':1,'id':2}", "2");
    assert_id("{'id':1,'id':null}", "");
    assert_id("{'id':1,'id':[2]}", "");
    assert_id("{'id\\u0000':1}", "");
}

static void spells_equal_ids_alike(void **state)
{
    (void)state;
    assert_id("{'id':1.0}", "1");
    assert_id("{'id':12e2}", "1200");
    assert_id("{'id':-0}", "0");
    assert_id("{'id':1.5}", "1.5");
    assert_id("{'id':1e999}", "1e999");
    assert_id("{'id':123456789012345678901234567890}", "123456789012345678901234567890");
    assert_id("{'id':''}", "''");
    assert_id("{'id':'\\u00fc\\/\\ud83d\\uDE00'}", "'ü/😀'");
    assert_id("{'id':'\\u0022\\n\\uD800x'}", "'\\'\\u000a\\ud800x'");
}

static void says_when_an_id_is_too_long(void **state)
{
    const int lengths[] = {TOKEN_MAX - 2, TOKEN_MAX - 1, 2 * TOKEN_RAW_MAX};

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(lengths); i++) {
        AUTO_FREE char *line = xasprintf("{\"id\":\"%*s\",\"method\":\"m\"}", lengths[i], "");

        scan_line(line, strlen(line), 100, &scanned);
        assert_true(scanned.is_lone);
        assert_int_equal(scanned.messages[0].id_too_long, i > 0);
        assert_int_equal(strlen(scanned.messages[0].id.text), i > 0 ? 0 : TOKEN_MAX);
    }
}

static void finds_no_message_in_other_lines(void **state)
{
    static const char *const lines[] = {
        "",           "Listening", "[INFO] up",   "{'id':1",      "{'id':1}}",  "{'id':1} x",
        "{'id':1}{}", "{'id':01}", "{'id':1.}",   "{'id':-}",     "{'id':1,}",  "{'id' 1}",
        "{id:1}",     "{'a':tru}", "{'a':[1}}",   "{'id':'\\x'}", "{'a':[1,]}", "'id'",
        "{'a':1 2}",  "{,}",       "{'a':nulll}",
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(lines); i++) {
        if (envelope_of(lines[i]))
            fail_msg("found a message in %s", lines[i]);
    }
}

static void reads_past_any_depth(void **state)
{
    const size_t depths[] = {SCANNER_CHECKED_DEPTH - 2, SCANNER_CHECKED_DEPTH - 1,
                             SCANNER_CHECKED_DEPTH, 200000};

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(depths); i++) {
        AUTO_FREE char *opening = memset(xcalloc(depths[i] + 1, 1), '[', depths[i]);
        AUTO_FREE char *closing = memset(xcalloc(depths[i] + 1, 1), ']', depths[i]);
        AUTO_FREE char *line =
            xasprintf("{\"id\":1,\"result\":%s{\"id\":\"]}\"},2%s,\"id\":9}", opening, closing);

        scan_line(line, strlen(line), 4096, &scanned);
        assert_true(scanned.is_lone);
        assert_string_equal(scanned.messages[0].id.text, "9");
    }
}

/* The same on every run, so that a failure can be repeated. */
static size_t random_below(size_t bound)
{
    static uint64_t seed = 1;

    seed = seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (size_t)(seed >> 33) % bound;
}

#define ONE_OF(array) ((array)[random_below(ARRAY_LEN(array))])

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

static void agrees_with_jansson(void **state)
{
    size_t offered_tokens = 0;

    (void)state;
    for (int round = 0; round < 10000; round++) {
        AUTO_FREE char *line = NULL;
        size_t size = 0;
        FILE *out = must_have(open_memstream(&line, &size));

        put_value(out, 0, true);
        assert_int_equal(fclose(out), 0);

        AUTO_JSON json_t *parsed = json_loadb(line, size, JSON_ALLOW_NUL, NULL);

        assert_non_null(parsed);
        scan_line(line, size, 1 + random_below(round % 2 ? 4 : size), &scanned);
        if (!scan_agrees(&scanned, parsed))
            fail_msg("read differently: %s", line);
        offered_tokens += scanned.count > 0 && *scanned.messages[0].offered_token.text;
    }
    assert_true(offered_tokens > 10); /* The generator reaches the deepest field. */
}

/* The fast path takes only whole tokens, so single bytes show what the scanner says without it. */
static void skimming_changes_no_verdict(void **state)
{
    static const char damage[] = "{}[],:\"\\ \t01-+.eEtfn\xa2";
    AUTO_FREE char *line = xstrdup(quoted(
        "{'result':[{'a':'b\\'\\\\', 'longer than two words': [-0.5e+1,10,0,1E2,true,false,null]},"
        "[[]],{'id':{}}],'id':7}"));
    size_t size = strlen(line);
    size_t accepted = 0;

    (void)state;
    for (size_t at = 0; at < size; at++) {
        char original = line[at];

        for (size_t i = 0; i < sizeof damage; i++) {
            line[at] = damage[i];
            scan_line(line, size, 1, &scanned);

            const bool expected[] = {scanned.may_be_json, scanned.is_lone};
            const size_t pieces[] = {size, at + 1, at + 2};

            accepted += scanned.is_lone;
            for (size_t j = 0; j < ARRAY_LEN(pieces); j++) {
                scan_line(line, size, pieces[j], &scanned);
                if (scanned.may_be_json != expected[0] || scanned.is_lone != expected[1])
                    fail_msg("read differently in pieces of %zu: %s", pieces[j], line);
            }
        }
        line[at] = original;
    }
    assert_in_range(accepted, size, size * sizeof damage / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_id_wherever_it_stands),
        cmocka_unit_test(spells_equal_ids_alike),
        cmocka_unit_test(says_when_an_id_is_too_long),
        cmocka_unit_test(finds_no_message_in_other_lines),
        cmocka_unit_test(reads_past_any_depth),
        cmocka_unit_test(agrees_with_jansson),
        cmocka_unit_test(skimming_changes_no_verdict),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
