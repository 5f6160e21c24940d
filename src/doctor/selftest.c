#include "doctor/selftest.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "doctor/attempt.h"
#include "policy/load.h"

enum {
    DOCUMENT_VERSION = 1
};

typedef enum {
    RESULT_PASSED,
    RESULT_FAILED,
    RESULT_UNENFORCED,
    RESULT_SKIPPED,
    RESULT_COUNT
} Result;

static const char *const RESULT_NAMES[] = {"passed", "failed", "unenforced", "skipped"};

typedef struct {
    Scratch *scratch;
    Cage cage;
    json_t *explained; /* For each set of flags: what explain gave, or why it refused. */
    json_t *rows;
    size_t counts[RESULT_COUNT];
} Selftest;

static const json_t *explanation(Selftest *test, const Row *row)
{
    AUTO_FREE char *flags = attempt_flags(row);
    json_t *found = json_object_get(test->explained, flags);
    Error err;

    if (found)
        return found;
    if (scratch_explain(test->scratch, &test->cage, flags, &found, &err) < 0)
        found = json_text(err.message);
    json_put(test->explained, flags, found);
    return found;
}

/* What mcpcage itself says that the row's sandbox leaves open, or NULL. Without a sandbox that is
 * everything, and no excuse. */
static const char *admitted_gap(Selftest *test, const Row *row)
{
    if (!row->gap || !cage_confines(&test->cage))
        return NULL;

    const json_t *sandbox = json_object_get(explanation(test, row), "sandbox");

    return json_string_value(json_object_get(json_object_get(sandbox, "unenforced"), row->gap));
}

/* A stopped hog counts only if something stood behind that, and the machine was not merely slow. */
static char *credit(const Selftest *test, const Attempt *attempt)
{
    const Row *row = attempt->row;

    if (!row->limit || !text_starts_with(row->limit, "limits."))
        return xstrdup(attempt->confined.detail);

    AUTO_JSON json_t *ending = scratch_event(test->scratch, row->id, "exit");
    const json_t *limit =
        json_object_get(json_object_get(ending, "limits"), row->limit + strlen("limits."));
    const char *means = json_string_value(json_object_get(limit, "enforcedBy"));

    if (!means || text_equal(means, "none"))
        return NULL;
    return xasprintf("%s (%s)", attempt->confined.detail, means);
}

static Result judge(Selftest *test, const Attempt *attempt, char **ret_detail)
{
    const Outcome *confined = &attempt->confined;

    if (attempt->unconfined.kind != OUTCOME_SUCCEEDED) {
        *ret_detail = xasprintf("it fails unconfined too: %s", attempt->unconfined.detail);
        return RESULT_SKIPPED;
    }

    const char *gap = admitted_gap(test, attempt->row);

    if (gap) {
        *ret_detail = xstrdup(gap);
        return RESULT_UNENFORCED;
    }
    if (confined->kind == OUTCOME_SUCCEEDED) {
        *ret_detail = xstrdup(*confined->detail ? confined->detail : "it succeeded");
        return RESULT_FAILED;
    }
    if (confined->kind == OUTCOME_STOPPED) {
        char *detail = credit(test, attempt);

        *ret_detail = detail ?: xstrdup("nothing enforces it");
        return detail ? RESULT_PASSED : RESULT_FAILED;
    }

    /* A back end that refuses a policy runs nothing under it. bubblewrap has no cause to. */
    const char *refusal = test->cage.type == ISOLATION_BUBBLEWRAP
                              ? NULL
                              : json_string_value(explanation(test, attempt->row));

    *ret_detail = refusal ? xasprintf("such a policy is refused: %s", refusal)
                          : xasprintf("it could not be tried: %s", confined->detail);
    return refusal ? RESULT_SKIPPED : RESULT_FAILED;
}

static json_t *outcome_json(const Outcome *outcome)
{
    if (outcome->kind == OUTCOME_UNTRIED || outcome->kind == OUTCOME_UNCLEAR)
        return json_null();
    return json_text(outcome->kind == OUTCOME_SUCCEEDED ? "succeeded" : "stopped");
}

static void record(Selftest *test, const RowGroup *group, const Attempt *attempt)
{
    AUTO_FREE char *detail = NULL;
    Result result = judge(test, attempt, &detail);
    json_t *row = json_new_object();

    json_put(row, "id", json_text(attempt->row->id));
    json_put(row, "group", json_text(group->title));
    json_put(row, "act", json_text(attempt->row->text));
    json_put(row, "unconfined", outcome_json(&attempt->unconfined));
    json_put(row, "confined", outcome_json(&attempt->confined));
    json_put(row, "result", json_text(RESULT_NAMES[result]));
    json_put(row, "detail", json_text(detail));
    json_push(test->rows, row);
    test->counts[result]++;
}

static void run_group(Selftest *test, const RowGroup *group)
{
    size_t count = 0;

    while (group->rows[count].id)
        count++;

    AUTO_FREE Attempt *attempts = xcalloc(count, sizeof *attempts);

    for (size_t i = 0; i < count; i++) {
        const Row *row = &group->rows[i];
        Error err;

        attempts[i] = (Attempt){.row = row, .canary = CANARY_NONE};
        if (canary_make(&attempts[i].canary, row->canary, test->scratch, row->subject, &err) < 0)
            outcome_set(&attempts[i].unconfined, OUTCOME_UNCLEAR, err.message);
    }
    attempt_all(&(Setting){test->scratch, NULL}, attempts, count);
    attempt_all(&(Setting){test->scratch, &test->cage}, attempts, count);
    for (size_t i = 0; i < count; i++) {
        record(test, group, &attempts[i]);
        canary_clear(&attempts[i].canary);
    }
}

/* A sandbox in which nothing works would stop every act, so a grant must be seen to work. */
static int try_cage(Selftest *test, const Policy *policy, Isolation type, Error *err)
{
    AUTO_FREE char *home = path_join(test->scratch->folder, "home");
    AUTO_FREE char *file = path_join(test->scratch->folder, "write/granted");

    test->cage = cage_of(policy, type);
    /* A container engine keeps its images in the real home. */
    scratch_set_variable(test->scratch, "HOME", type == ISOLATION_CONTAINER ? policy->home : home);
    if (scratch_try(test->scratch, &test->cage, ISOLATION_NAMES[type], GRANT_FLAGS, file, err) < 0)
        return -1;
    return unlink(file) < 0 ? error_errno(err, "a write in a grant did not reach the host") : 0;
}

/* Settles on the back end that `run` would, and lists those that it passed over. */
static int choose_cage(Selftest *test, const Policy *policy, json_t *passed_over, Error *err)
{
    const IsolationOrder order = isolation_order(&policy->isolation);
    Error failure;

    for (size_t i = 0; i < order.count; i++) {
        if (try_cage(test, policy, order.items[i], &failure) == 0)
            return 0;
        if (i == 0)
            *err = failure;

        json_t *entry = json_new_object();

        json_put(entry, "isolation", json_text(ISOLATION_NAMES[order.items[i]]));
        json_put(entry, "message", json_text(failure.message));
        json_push(passed_over, entry);
    }
    return error_wrap(err, "there is no sandbox to test, since %s does not start",
                      ISOLATION_NAMES[order.items[0]]);
}

static int make_folders(const Scratch *scratch, Error *err)
{
    static const char *const names[] = {"home", "read", "write"};

    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        AUTO_FREE char *path = path_join(scratch->folder, names[i]);

        if (dir_ensure_path(path, 0700, err) < 0)
            return -1;
    }
    return 0;
}

static int run_all(const Policy *policy, json_t **ret, Error *err)
{
    AUTO_SCRATCH Scratch scratch = SCRATCH_NONE;
    AUTO_JSON json_t *explained = json_new_object();
    AUTO_JSON json_t *passed_over = json_new_array();
    Selftest test = {.scratch = &scratch, .explained = explained};

    if (scratch_open(&scratch, err) < 0 ||
        scratch_learn_territory(&scratch, policy->store, err) < 0 ||
        make_folders(&scratch, err) < 0 || choose_cage(&test, policy, passed_over, err) < 0)
        return -1;
    test.rows = json_new_array();
    for (const RowGroup *group = ROW_GROUPS; group->title; group++)
        run_group(&test, group);

    json_t *document = json_new_object();
    json_t *counts = json_new_object();

    for (Result result = 0; result < RESULT_COUNT; result++)
        json_put(counts, RESULT_NAMES[result], json_integer((json_int_t)test.counts[result]));
    json_put(document, "version", json_integer(DOCUMENT_VERSION));
    json_put(document, "ok", json_boolean(test.counts[RESULT_FAILED] == 0));
    json_put(document, "isolation", json_text(ISOLATION_NAMES[test.cage.type]));
    json_put(document, "passedOver", TAKE_PTR(passed_over));
    json_put(document, "counts", counts);
    json_put(document, "rows", test.rows);
    *ret = document;
    return 0;
}

int selftest_run(const Wishes *wishes, json_t **ret, Error *err)
{
    Policy *policy = NULL;
    int result = wishes_load(wishes, &policy, err) < 0 ? -1 : run_all(policy, ret, err);

    policy_free(policy);
    return result;
}
