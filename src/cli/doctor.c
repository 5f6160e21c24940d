/* `doctor` and `selftest`. Each builds one JSON document, and prints that either way. */
#include "doctor/doctor.h"

#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/json.h"
#include "base/terminal.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "doctor/selftest.h"
#include "policy/isolation.h"
#include "policy/spelling.h"

enum {
    CHECK_INDENT = 28
};

static long long number(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static bool is_ok(const json_t *document)
{
    return json_is_true(json_object_get(document, "ok"));
}

/* Whether item `index` differs in `key` from the one before it. */
static bool opens_a_part(const json_t *items, size_t index, const char *key)
{
    return index == 0 || !text_equal(json_string_at(json_array_get(items, index), key),
                                     json_string_at(json_array_get(items, index - 1), key));
}

static void print_check(const json_t *check)
{
    const json_t *notes = json_object_get(check, "notes");
    const char *status = json_string_at(check, "status");
    const char *mend = json_string_at(check, "mend");
    const char *command = json_string_at(check, "command");

    terminal_line("  %-8s %-16s %s", text_equal(status, "problem") ? "PROBLEM" : status,
                  json_string_at(check, "id"), json_string_at(check, "summary"));
    for (size_t i = 0; i < json_array_size(notes); i++)
        terminal_line("%*s%s", CHECK_INDENT, "", json_string_value(json_array_get(notes, i)));
    if (*mend)
        terminal_line("%*s%.*s", CHECK_INDENT, "",
                      (int)(strlen(mend) - strlen(command)) - (*command ? 1 : 0), mend);
    if (*command)
        terminal_line("%*s  %s", CHECK_INDENT, "", command);
}

static void print_checkup(const json_t *document)
{
    const json_t *host = json_object_get(document, "host");
    const json_t *checks = json_object_get(document, "checks");

    terminal_line("%s%s, as the user %lld", json_string_at(host, "name"),
                  json_is_true(json_object_get(host, "inContainer")) ? " in a container" : "",
                  number(host, "uid"));
    for (size_t i = 0; i < json_array_size(checks); i++) {
        if (opens_a_part(checks, i, "section")) {
            terminal_line("%s", "");
            terminal_line("%s", json_string_at(json_array_get(checks, i), "section"));
        }
        print_check(json_array_get(checks, i));
    }
    terminal_line("%s", "");
    if (is_ok(document) && !*json_string_at(document, "isolation"))
        terminal_line("No problem was found, but the back end in use was not tried.");
    else if (is_ok(document))
        terminal_line("Servers run confined, under %s. 'mcpcage selftest' puts that to the test.",
                      json_string_at(document, "isolation"));
    else
        terminal_line("Servers cannot run confined until each PROBLEM is mended.");
}

static const char *shown_result(const json_t *row)
{
    const char *result = json_string_at(row, "result");

    return text_equal(result, "failed") ? "FAILED" : result;
}

static void print_selftest(const json_t *document)
{
    const json_t *passed_over = json_object_get(document, "passedOver");
    const json_t *rows = json_object_get(document, "rows");
    const json_t *counts = json_object_get(document, "counts");

    for (size_t i = 0; i < json_array_size(passed_over); i++)
        terminal_line("%s does not start here: %s",
                      json_string_at(json_array_get(passed_over, i), "isolation"),
                      json_string_at(json_array_get(passed_over, i), "message"));
    terminal_line("What a hostile server would try, unconfined and then with --isolation %s",
                  json_string_at(document, "isolation"));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        bool works = text_equal(json_string_at(row, "unconfined"), "succeeded");

        if (opens_a_part(rows, i, "group")) {
            terminal_line("%s", "");
            terminal_line("%-42s %-10s %s", json_string_at(row, "group"), "UNCONFINED", "RESULT");
        }
        terminal_line("  %-40s %-10s %-10s %s", json_string_at(row, "act"),
                      works ? "succeeds" : "fails", shown_result(row),
                      json_string_at(row, "detail"));
    }
    terminal_line("%s", "");
    terminal_line("%s: %lld passed, %lld failed, %lld unenforced, %lld skipped",
                  json_string_at(document, "isolation"), number(counts, "passed"),
                  number(counts, "failed"), number(counts, "unenforced"),
                  number(counts, "skipped"));
}

static int finish(const json_t *document, bool as_json, void (*print)(const json_t *))
{
    (as_json ? output_json_line : print)(document);
    return is_ok(document) ? 0 : EXIT_PROBLEM;
}

int command_doctor(int argc, char **argv)
{
    Wishes wishes = {0};
    bool as_json = false;
    const Flag flags[] = {{"--json", .on = &as_json},
                          {"--image", .value = &wishes.image},
                          {"--engine", .value = &wishes.engine},
                          {"--config", .value = &wishes.config},
                          {"--store", .value = &wishes.store},
                          {0}};

    if (!arguments_read(&(Syntax){.command = "doctor", .flags = flags}, argc, argv))
        return EXIT_USAGE;

    AUTO_JSON json_t *document = doctor_run(&wishes);

    return finish(document, as_json, print_checkup);
}

static bool is_isolation(const char *word)
{
    AUTO_STRLIST StrList names = {0};
    Error err;

    if (text_is_one_of(word, ISOLATION_NAMES))
        return true;
    for (const char *const *name = ISOLATION_NAMES; *name; name++)
        strlist_add(&names, *name);
    error_fill(&err, EINVAL, "--isolation: '%s' is not a back end", word);
    spelling_mend(&err, word, &names, "they are");
    error_print(&err);
    return false;
}

int command_selftest(int argc, char **argv)
{
    AUTO_JSON json_t *document = NULL;
    Wishes wishes = {0};
    bool as_json = false;
    const Flag flags[] = {{"--json", .on = &as_json},
                          {"--isolation", .value = &wishes.isolation},
                          {"--image", .value = &wishes.image},
                          {"--engine", .value = &wishes.engine},
                          {"--config", .value = &wishes.config},
                          {0}};
    Error err = {0};

    if (!arguments_read(&(Syntax){.command = "selftest", .flags = flags}, argc, argv) ||
        (wishes.isolation && !is_isolation(wishes.isolation)))
        return EXIT_USAGE;
    if (selftest_run(&wishes, &document, &err) < 0)
        return exit_status_of(-1, &err);
    return finish(document, as_json, print_selftest);
}
