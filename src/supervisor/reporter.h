/* Where notices end up: on standard error and in the server's log, as their level says. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "base/notice.h"
#include "store/log.h"

typedef struct Reporter Reporter;

/* Takes whole lines that are safe on a terminal. */
typedef void ReporterSink(void *context, const char *text, size_t length);

Reporter *reporter_new(const char *name, bool verbose);

/* Shows `observer` all but the steps that any reporter of this process gets, before floods are
 * counted. It must last as long as the process. */
void reporter_observe(const Notifier *observer);

/* Valid until reporter_free. */
const Notifier *reporter_notifier(Reporter *reporter);

/* Takes over `log`, and writes to it what was reported before. */
void reporter_attach_log(Reporter *reporter, Log *log);

/* For a reporter that has its log. */
void reporter_enlist(Reporter *reporter, Steward *steward);

/* Sends the text to `sink`. NULL goes back to writing it to standard error, which may block. */
void reporter_set_sink(Reporter *reporter, ReporterSink *sink, void *context);

/* Shows and logs an error, with its mend. */
void reporter_error(Reporter *reporter, const char *event, const Error *err);

/* Writes the counts of what was held back in a flood. A later notice does so too, once a minute;
 * a timer may call this as often, so that the counts do not wait for one. */
void reporter_flush(Reporter *reporter);

/* Flushes, so the sink must still work, and closes the log. Takes NULL. */
void reporter_free(Reporter *reporter);
