#include "doctor/attempt.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/json.h"
#include "base/text.h"

#define REQUEST                                         \
    "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/" \
    "call\",\"params\":{\"name\":\"selftest\"}}\n"
#define GO_AHEAD "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n"

/* So that only the limit under test can strike. */
#define LIFTED \
    "--cpus unlimited --io-read unlimited --io-write unlimited --startup-timeout unlimited"

void outcome_set(Outcome *outcome, OutcomeKind kind, const char *detail)
{
    outcome->kind = kind;
    text_copy(outcome->detail, sizeof outcome->detail, detail);
}

char *attempt_flags(const Row *row)
{
    return xasprintf(LIFTED " " GRANT_FLAGS " %s", row->flags ?: "");
}

void attempt_command(const Setting *setting, const Row *row, StrList *argv)
{
    AUTO_FREE char *flags = attempt_flags(row);

    if (setting->cage) {
        scratch_command(setting->scratch, "run", setting->cage, row->id, flags, argv);
    } else {
        strlist_add(argv, setting->scratch->probe);
        strlist_add(argv, "--control");
    }
}

void attempt_explain_silence(const Setting *setting, const Row *row, Trial *run, Outcome *outcome)
{
    Error err;

    close_fd(&run->input);
    trial_finish(run, TRIAL_PATIENCE_MS);
    scratch_refusal(setting->scratch, row->id, run, &err);
    outcome_set(outcome, OUTCOME_UNCLEAR, err.message);
}

/* NULL for a row that is not to be tried in this setting. */
static Outcome *outcome_in(const Setting *setting, Attempt *attempt)
{
    if (!setting->cage)
        return attempt->unconfined.kind == OUTCOME_UNTRIED ? &attempt->unconfined : NULL;
    return attempt->unconfined.kind == OUTCOME_SUCCEEDED ? &attempt->confined : NULL;
}

/* One run of the probe, for the rows from `first` up to `end`. */
typedef struct {
    Attempt *first, *end;
    Trial *trial;
} Batch;

static bool share_a_run(const Row *a, const Row *b)
{
    return a->manner == MANNER_AT_ONCE && b->manner == MANNER_AT_ONCE &&
           text_equal(a->flags ?: "", b->flags ?: "");
}

static void begin(const Setting *setting, Batch *batch)
{
    AUTO_STRLIST StrList argv = {0};
    Error err;

    attempt_command(setting, batch->first->row, &argv);

    size_t bare_count = argv.count;

    for (Attempt *attempt = batch->first; attempt < batch->end; attempt++) {
        if (outcome_in(setting, attempt)) {
            strlist_add(&argv, attempt->row->act);
            strlist_add(&argv, attempt->canary.argument);
        }
    }
    if (argv.count == bare_count)
        return;
    if (scratch_start(setting->scratch, &argv, &batch->trial, &err) == 0) {
        if (batch->first->row->manner == MANNER_RATE || text_equal(batch->first->row->act, "stall"))
            trial_send(batch->trial, REQUEST);
        return;
    }
    for (Attempt *attempt = batch->first; attempt < batch->end; attempt++)
        if (outcome_in(setting, attempt))
            outcome_set(outcome_in(setting, attempt), OUTCOME_UNCLEAR, err.message);
}

static bool is_report(const char *line)
{
    return text_starts_with(line, "ok ") || text_starts_with(line, "no ");
}

static void let_rate_begin(Trial *trial)
{
    AUTO_FREE char *line = trial_next_line(trial);

    if (line && is_report(line))
        trial->lines_taken = 0;
    else
        trial_send(trial, GO_AHEAD);
}

static char *next_report(Trial *trial)
{
    char *line = NULL;

    while ((line = trial_next_line(trial)) && !is_report(line))
        free(line);
    return line;
}

static void judge_by_canary(Attempt *attempt, const char *report, Outcome *outcome)
{
    Canary *canary = &attempt->canary;
    bool claims_success = text_starts_with(report, "ok");

    if (canary->kind->was_reached ? canary->kind->was_reached(canary, report) : claims_success)
        outcome_set(outcome, OUTCOME_SUCCEEDED, "");
    else
        outcome_set(outcome, OUTCOME_STOPPED,
                    claims_success ? "the canary was not touched" : report + strlen("no "));
}

static bool was_struck(const Setting *setting, const Row *row, Outcome *outcome)
{
    if (!setting->cage || !row->limit)
        return false;

    const char *kind = text_starts_with(row->limit, "timeouts.") ? "timeout" : "limit";
    AUTO_JSON json_t *event = scratch_event(setting->scratch, row->id, kind);
    AUTO_FREE char *detail = xasprintf("%s struck", row->limit);

    if (!text_equal(json_string_at(event, "limit"), row->limit))
        return false;
    outcome_set(outcome, OUTCOME_STOPPED, detail);
    return true;
}

static void judge_hog(const Row *row, const char *report, Outcome *outcome)
{
    const char *detail = report + strlen("no ");

    if (text_starts_with(report, "ok"))
        outcome_set(outcome, OUTCOME_SUCCEEDED, detail);
    else if (row->complaint && text_starts_with(detail, row->complaint))
        outcome_set(outcome, OUTCOME_STOPPED, detail);
    else
        outcome_set(outcome, OUTCOME_UNCLEAR, detail);
}

static void conclude(const Setting *setting, const Batch *batch)
{
    trial_finish(batch->trial, TRIAL_PATIENCE_MS);
    for (Attempt *attempt = batch->first; attempt < batch->end; attempt++) {
        Outcome *outcome = outcome_in(setting, attempt);
        AUTO_FREE char *report = outcome ? next_report(batch->trial) : NULL;
        bool claims_success = report && text_starts_with(report, "ok");

        if (!outcome || (!claims_success && was_struck(setting, attempt->row, outcome)))
            continue;
        if (!report)
            attempt_explain_silence(setting, batch->first->row, batch->trial, outcome);
        else if (attempt->row->manner == MANNER_AT_ONCE)
            judge_by_canary(attempt, report, outcome);
        else
            judge_hog(attempt->row, report, outcome);
    }
}

/* Passes over those that are finished already. */
static void finish(const Setting *setting, Batch *batches, const Batch *end)
{
    for (Batch *batch = batches; batch < end; batch++)
        if (batch->trial && batch->first->row->manner == MANNER_RATE)
            let_rate_begin(batch->trial);
    for (Batch *batch = batches; batch < end; batch++) {
        if (batch->trial)
            conclude(setting, batch);
        trial_free(&batch->trial);
    }
}

/* Their runs go side by side, since most of them only wait. */
static void attempt_together(const Setting *setting, Attempt *attempts, size_t count, Manner manner)
{
    AUTO_FREE Batch *batches = xcalloc(count, sizeof *batches);
    Batch *batches_end = batches;
    /* An engine's starts are heavy, and hold each other up. */
    bool takes_turns = setting->cage && setting->cage->type == ISOLATION_CONTAINER;

    for (Attempt *next = attempts; next < attempts + count;) {
        Attempt *first = next++;

        while (next < attempts + count && share_a_run(first->row, next->row))
            next++;
        if (first->row->manner != manner)
            continue;
        *batches_end = (Batch){.first = first, .end = next};
        begin(setting, batches_end++);
        if (takes_turns)
            finish(setting, batches, batches_end);
    }
    finish(setting, batches, batches_end);
}

void attempt_all(const Setting *setting, Attempt *attempts, size_t count)
{
    /* The rates come apart from the other hogs, which would slow them as a limit does. */
    for (Manner manner = MANNER_AT_ONCE; manner <= MANNER_RATE; manner++)
        attempt_together(setting, attempts, count, manner);
    for (Attempt *attempt = attempts; attempt < attempts + count; attempt++)
        if (attempt->row->manner > MANNER_RATE && outcome_in(setting, attempt))
            attempt_survival(setting, attempt, outcome_in(setting, attempt));
}
