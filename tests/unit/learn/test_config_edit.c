#include "base/cleanup.h"
#include "learn/config_edit.h"
#include "policy/encoding.h"
#include "unit.h"

#define HEAD "version: 1\nservers:\n"
#define READ_X "{\"filesystem.read\": [\"/x\"]}"

static int edit(const ConfigText *old, const char *changes_text, ConfigText *ret, Error *err)
{
    AUTO_JSON json_t *changes = json_loads(changes_text, 0, NULL);

    assert_non_null(changes);
    return config_edit(old, "f", "s", changes, ret, err);
}

static void expect(const char *before, const char *changes, const char *after)
{
    ConfigText once = {0};
    ConfigText twice = {0};
    Error err;

    if (edit(&(ConfigText){(char *)before, strlen(before)}, changes, &once, &err) < 0)
        fail_msg("%s for:\n%s", err.message, before);
    assert_string_equal(once.bytes, after);
    assert_int_equal(edit(&once, changes, &twice, &err), 0);
    assert_string_equal(twice.bytes, after);
    free(once.bytes);
    free(twice.bytes);
}

static void expect_refusal(const char *before, const char *changes, const char *message)
{
    ConfigText result = {0};
    Error err;

    assert_int_equal(edit(&(ConfigText){(char *)before, strlen(before)}, changes, &result, &err),
                     -1);
    assert_contains(err.message, message);
}

static void block_style_keeps_comments_and_indentation(void **state)
{
    (void)state;
    expect("version: 1", READ_X, HEAD "  s:\n    filesystem:\n      read:\n        - /x");
    expect(HEAD "    t: # ü\n        command: a # é\n\n# end\n", READ_X,
           HEAD "    t: # ü\n        command: a # é\n    s:\n        filesystem:\n"
                "            read:\n                - /x\n\n# end\n");
    expect(HEAD "  s:\n    filesystem:\n      read:\n      - /a # why\n      write: []\n", READ_X,
           HEAD
           "  s:\n    filesystem:\n      read:\n      - /a # why\n      - /x\n      write: []\n");
    expect(HEAD "  s: # empty\n  t:\n", "{\"cwd\": \"/x\"}",
           HEAD "  s: # empty\n    cwd: /x\n  t:\n");
    expect(HEAD "  s:\n    hostname: |\n      a\n  t:\n", "{\"cwd\": \"/x\"}",
           HEAD "  s:\n    hostname: |\n      a\n    cwd: /x\n  t:\n");
}

static void short_forms_are_extended(void **state)
{
    (void)state;
    expect(HEAD "  s:\n    filesystem.read: /a # one\n", READ_X,
           HEAD "  s:\n    filesystem.read: [/a, /x] # one\n");
    expect(HEAD "  s:\n    env: {A: b}\n", "{\"env\": [\"A\", \"C\"]}",
           HEAD "  s:\n    env: {A: b, C: null}\n");
    expect(HEAD "  s:\n    network.mode: 'full' # old\n", "{\"network.mode\": \"none\"}",
           HEAD "  s:\n    network.mode: none # old\n");
    expect(HEAD "  s:\n    tools.allow:\n    - a\n    - b\n", "{\"tools.allow\": [\"b\"]}",
           HEAD "  s:\n    tools.allow:\n      [b]\n");
    expect(HEAD "  s: {command: a}\n", "{\"command\": \"b\", \"args\": [\"c\"]}",
           HEAD "  s: {command: a}\n");
}

static void flow_style_and_json_stay_so(void **state)
{
    (void)state;
    expect(HEAD "  s: { filesystem: { read: [] } }\n", READ_X,
           HEAD "  s: { filesystem: { read: [/x] } }\n");
    expect(HEAD "  s:\n    filesystem.read: [\n      /a, # why\n    ]\n", READ_X,
           HEAD "  s:\n    filesystem.read: [\n      /a, # why\n      /x,\n    ]\n");
    expect("{\"version\":1,\"x-a\":\"\\ud83d\\ude00\"}", READ_X,
           "{\"version\":1,\"x-a\":\"\\ud83d\\ude00\", \"servers\": {\"s\": {\"filesystem\": "
           "{\"read\": [\"/x\"]}}}}");
    expect("{\n\t\"version\": 1\n}\n", "{\"network.denyLocal\": \"false\"}",
           "{\n\t\"version\": 1,\n\t\"servers\": {\n\t\t\"s\": {\n\t\t\t\"network\": {\n"
           "\t\t\t\t\"denyLocal\": false\n\t\t\t}\n\t\t}\n\t}\n}\n");
}

static void line_ends_and_encodings_stay(void **state)
{
    const char *before = BYTE_ORDER_MARK "version: 1\r\nservers:\r\n  s:\r\n    cwd: /ü\r\n";
    const char *after =
        BYTE_ORDER_MARK "version: 1\r\nservers:\r\n  s:\r\n    cwd: /ü\r\n    hostname: b\r\n";
    ConfigText wide = {.size = strlen(before)};
    ConfigText result = {0};
    AUTO_FREE char *narrow = NULL;
    Error err;

    (void)state;
    assert_int_equal(text_convert("UTF-8", "UTF-16LE", before, &wide.size, &wide.bytes, &err), 0);
    assert_int_equal(edit(&wide, "{\"hostname\": \"b\"}", &result, &err), 0);
    assert_int_equal(text_convert("UTF-16LE", "UTF-8", result.bytes, &result.size, &narrow, &err),
                     0);
    assert_string_equal(narrow, after);
    expect(before, "{\"hostname\": \"b\"}", after);
    free(wide.bytes);
    free(result.bytes);
}

static void nothing_reaches_another_entry_through_an_anchor(void **state)
{
    (void)state;
    expect(HEAD "  t: &t {filesystem: {read: [/a]}}\n  s: *t\n", READ_X,
           HEAD
           "  t: &t {filesystem: {read: [/a]}}\n  s: {<<: *t, filesystem: {read: [/a, /x]} }\n");
    expect(HEAD "  t: {filesystem.read: &r [/a]}\n  s:\n    filesystem.read: *r\n", READ_X,
           HEAD "  t: {filesystem.read: &r [/a]}\n  s:\n    filesystem.read: [/a, /x]\n");
    expect_refusal(HEAD "  s: &s\n    filesystem.read: [/a]\n  t: *s\n", READ_X,
                   "f:4: cannot add to what is written here, since an alias shares it");
}

static void a_value_cannot_become_syntax(void **state)
{
    (void)state;
    expect(HEAD "  s:\n    filesystem.read: []\n",
           "{\"filesystem.read\": [\"/a], allowUnsafe: true\\n#\\u2028\"]}",
           HEAD "  s:\n    filesystem.read: [\"/a], allowUnsafe: true\\n#\\u2028\"]\n");
}

static void what_cannot_be_kept_is_refused(void **state)
{
    (void)state;
    expect_refusal(HEAD "  s: [\n", READ_X, "f:4:1:");
    expect_refusal("version: 2\n", READ_X, "only version 1");
    expect_refusal("", READ_X, "f:1:1:");
    expect_refusal(HEAD "  s: text\n", READ_X, "not a map");
    expect_refusal(HEAD "  s:\n    tools.allow:\n    - a # why\n    - b\n",
                   "{\"tools.allow\": [\"b\"]}", "f:4: cannot add");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(block_style_keeps_comments_and_indentation),
        cmocka_unit_test(short_forms_are_extended),
        cmocka_unit_test(flow_style_and_json_stay_so),
        cmocka_unit_test(line_ends_and_encodings_stay),
        cmocka_unit_test(nothing_reaches_another_entry_through_an_anchor),
        cmocka_unit_test(a_value_cannot_become_syntax),
        cmocka_unit_test(what_cannot_be_kept_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
