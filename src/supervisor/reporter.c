#include "supervisor/reporter.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"

enum {
    TEXT_MAX_BYTES = 2048,
    BACKLOG_MAX = 256,
    PERIOD_MS = 60000,
    DENIALS_PER_PERIOD = 32,
};

/* A denial that was written in this period, and how often it has come again. */
typedef struct {
    char *message;
    uint64_t repeats;
} Tally;

struct Reporter {
    Notifier notifier;
    char *name;
    bool verbose;
    ReporterSink *sink;
    void *sink_context;

    Log *log;
    json_t *backlog; /* Entries that came before the log. */
    bool log_failed;

    uint64_t period_start_ms;
    Tally tallies[DENIALS_PER_PERIOD];
    size_t tally_count;
    uint64_t overflow; /* Denials for which there was no tally left. */
};

static const Notifier *observed_by;

void reporter_observe(const Notifier *observer)
{
    observed_by = observer;
}

static char *tame(const char *text)
{
    AUTO_FREE char *start = xstrndup(text, TEXT_MAX_BYTES);

    return text_printable(start);
}

static void show(const Reporter *reporter, const char *message, const char *mend)
{
    AUTO_FREE char *text = xasprintf("mcpcage: %s: %s\n%s%s%s", reporter->name, message,
                                     mend ? "mcpcage: " : "", mend ? mend : "", mend ? "\n" : "");

    if (reporter->sink)
        reporter->sink(reporter->sink_context, text, strlen(text));
    else
        (void)fd_write_all(STDERR_FILENO, text, strlen(text)); /* There is nobody else to tell. */
}

static void record(Reporter *reporter, json_t *entry)
{
    const char *event = json_string_value(json_object_get(entry, "event"));
    Error err = {0};

    if (!reporter->log) {
        if (json_array_size(reporter->backlog) < BACKLOG_MAX)
            json_push(reporter->backlog, json_incref(entry));
    } else if (log_write(reporter->log, event, entry, &err) == 0) {
        reporter->log_failed = false;
    } else if (!reporter->log_failed) {
        reporter->log_failed = true;
        show(reporter, err.message, *err.mend ? err.mend : NULL);
    }
}

static void emit(Reporter *reporter, const Notice *notice)
{
    static const char *const level_names[] = {
        [NOTICE_RECORD] = "info", [NOTICE_WARNING] = "warning", [NOTICE_DENIAL] = "denial"};
    AUTO_FREE char *message = tame(notice->message);
    AUTO_FREE char *mend = notice->mend && *notice->mend ? tame(notice->mend) : NULL;

    /* The log comes first, so that whoever has seen a message can find it there. */
    if (notice->level != NOTICE_STEP) {
        AUTO_JSON json_t *entry = json_new_object();

        json_put(entry, "event", json_text(notice->event));
        json_put(entry, "level", json_text(level_names[notice->level]));
        json_put(entry, "message", json_text(message));
        if (mend)
            json_put(entry, "mend", json_text(mend));
        if (json_is_object(notice->fields) && json_object_update_missing(entry, notice->fields) < 0)
            out_of_memory();
        record(reporter, entry);
    }
    if (reporter->verbose || notice->level >= NOTICE_WARNING)
        show(reporter, message, mend);
}

static void emit_count(Reporter *reporter, const char *event, const char *message, uint64_t count)
{
    AUTO_JSON json_t *fields = json_new_object();

    json_put(fields, "count", json_integer((json_int_t)count));
    emit(reporter,
         &(Notice){.level = NOTICE_DENIAL, .event = event, .message = message, .fields = fields});
}

void reporter_flush(Reporter *reporter)
{
    for (size_t i = 0; i < reporter->tally_count; i++) {
        Tally *tally = &reporter->tallies[i];

        if (tally->repeats) {
            AUTO_FREE char *message = xasprintf("%" PRIu64 " more time%s: %s", tally->repeats,
                                                tally->repeats == 1 ? "" : "s", tally->message);

            emit_count(reporter, "denials-repeated", message, tally->repeats);
        }
        free(tally->message);
    }
    if (reporter->overflow) {
        AUTO_FREE char *message =
            xasprintf("%" PRIu64 " more denial%s counted and not shown", reporter->overflow,
                      reporter->overflow == 1 ? " was" : "s were");

        emit_count(reporter, "denials-counted", message, reporter->overflow);
    }
    reporter->tally_count = 0;
    reporter->overflow = 0;
}

/* Returns whether this denial is news. */
static bool tally_denial(Reporter *reporter, const Notice *notice)
{
    for (size_t i = 0; i < reporter->tally_count; i++) {
        if (strncmp(reporter->tallies[i].message, notice->message, TEXT_MAX_BYTES) == 0) {
            reporter->tallies[i].repeats++;
            return false;
        }
    }
    if (reporter->tally_count == DENIALS_PER_PERIOD) {
        if (reporter->overflow++ == 0)
            emit(reporter,
                 &(Notice){
                     .level = NOTICE_DENIAL,
                     .event = "denials-flood",
                     .message =
                         "too many denials: for up to a minute, further ones are only counted"});
        return false;
    }
    if (reporter->tally_count == 0)
        reporter->period_start_ms = clock_now_ms();
    reporter->tallies[reporter->tally_count++] =
        (Tally){.message = xstrndup(notice->message, TEXT_MAX_BYTES)};
    return true;
}

static void receive(void *context, const Notice *notice)
{
    Reporter *reporter = context;

    if (notice->level == NOTICE_STEP && !reporter->verbose)
        return;
    if (observed_by && notice->level != NOTICE_STEP)
        notify(observed_by, notice);
    if (reporter->tally_count && clock_now_ms() - reporter->period_start_ms >= PERIOD_MS)
        reporter_flush(reporter);
    if (notice->level != NOTICE_DENIAL || tally_denial(reporter, notice))
        emit(reporter, notice);
}

Reporter *reporter_new(const char *name, bool verbose)
{
    Reporter *reporter = xcalloc(1, sizeof *reporter);

    reporter->notifier = (Notifier){.send = receive, .context = reporter};
    reporter->name = tame(name);
    reporter->verbose = verbose;
    reporter->backlog = json_new_array();
    return reporter;
}

const Notifier *reporter_notifier(Reporter *reporter)
{
    return &reporter->notifier;
}

void reporter_attach_log(Reporter *reporter, Log *log)
{
    log_close(reporter->log);
    reporter->log = log;
    for (size_t i = 0; log && i < json_array_size(reporter->backlog); i++)
        record(reporter, json_array_get(reporter->backlog, i));
    (void)json_array_clear(reporter->backlog);
}

void reporter_enlist(Reporter *reporter, Steward *steward)
{
    log_enlist(reporter->log, steward);
}

void reporter_set_sink(Reporter *reporter, ReporterSink *sink, void *context)
{
    reporter->sink = sink;
    reporter->sink_context = context;
}

void reporter_error(Reporter *reporter, const char *event, const Error *err)
{
    receive(reporter, &(Notice){NOTICE_WARNING, event, err->message, err->mend, NULL});
}

void reporter_free(Reporter *reporter)
{
    if (!reporter)
        return;
    reporter_flush(reporter);
    log_close(reporter->log);
    json_decref(reporter->backlog);
    free(reporter->name);
    free(reporter);
}
