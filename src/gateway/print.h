/* Text into a buffer, and onto the gateway's standard error, which never makes it wait. */
#pragma once

#include <event2/buffer.h>
#include <event2/event.h>

#include "base/error.h"

void buffer_print(struct evbuffer *buffer, const char *format, ...) ERROR_FORMAT(2);

typedef struct Console Console;

int console_open(struct event_base *loop, Console **ret, Error *err);
void console_close(Console *console);

/* One line, "SPEAKER: TEXT", with control codes escaped. Dropped and counted if nobody reads. */
void console_line(Console *console, const char *speaker, const char *text);
void console_say(Console *console, const char *format, ...) ERROR_FORMAT(2);
void console_error(Console *console, const Error *err);
