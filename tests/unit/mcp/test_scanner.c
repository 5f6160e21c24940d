#include "unit.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "scan.h"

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

/* The fast path takes only whole tokens, so single bytes show what the scanner says without it. */
static void skimming_changes_no_verdict(void **state)
{
    static const char damage[] = "{}[],:\"\\ \t01-+.eEtfn\xa2";
    AUTO_FREE char *line = xstrdup(quoted(
        "{'result':[{'a':'b\\'\\\\', 'longer than two words': [-0.5e+1,10,0,1E2,true,false,null]},"
        "[[]],{'id':{},'\\'':'\\'JSON\\': [\\'in\\', \\'a \\\\\\'string\\\\\\'\\']'}],"
        "'id':'and room, since the last 32 bytes are never skimmed'}"));
    size_t size = strlen(line);
    size_t accepted = 0;

    (void)state;
    for (size_t at = 0; at < size; at++) {
        char original = line[at];

        for (size_t i = 0; i < sizeof damage; i++) {
            line[at] = damage[i];
            scan_line(line, size, 1, &scanned);

            const bool expected[] = {scanned.may_be_json, scanned.is_lone};
            const size_t pieces[] = {size, at + 1, at + 32, at + 33};

            accepted += scanned.is_lone;
            for (size_t j = 0; j < ARRAY_LEN(pieces); j++) {
                scan_line(line, size, pieces[j], &scanned);
                if (scanned.may_be_json != expected[0] || scanned.is_lone != expected[1])
                    fail_msg("read differently in pieces of %zu: %s", pieces[j], line);
            }
        }
        line[at] = original;
    }
    assert_in_range(accepted, size, size * (sizeof damage - 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_id_wherever_it_stands),
        cmocka_unit_test(spells_equal_ids_alike),
        cmocka_unit_test(says_when_an_id_is_too_long),
        cmocka_unit_test(finds_no_message_in_other_lines),
        cmocka_unit_test(reads_past_any_depth),
        cmocka_unit_test(skimming_changes_no_verdict),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
