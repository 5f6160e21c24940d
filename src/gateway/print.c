#include "gateway/print.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "supervisor/relay_port.h"

enum {
    QUEUED_MAX = 1 << 20
};

struct Console {
    PortLoop loop;
    Sink sink;
    struct event *flush;
    size_t lost_lines;
};

void buffer_print(struct evbuffer *buffer, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    int result = evbuffer_add_vprintf(buffer, format, args);
    va_end(args);
    if (result < 0)
        out_of_memory();
}

static void flush(void *context)
{
    Console *console = context;

    sink_flush(&console->sink, clock_now_ms());
    if (console->lost_lines && !sink_is_full(&console->sink)) {
        buffer_print(console->sink.queue,
                     "mcpcage: dropped %zu lines of standard error, which was not being read\n",
                     console->lost_lines);
        console->lost_lines = 0;
        sink_flush(&console->sink, clock_now_ms());
    }
}

static void on_flush(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    flush(context);
}

int console_open(struct event_base *loop, Console **ret, Error *err)
{
    Console *console = xcalloc(1, sizeof *console);

    console->loop = (PortLoop){loop, flush, console};
    console->flush = must_have(evtimer_new(loop, on_flush, console));
    sink_init(&console->sink);
    if (port_borrow(&console->sink.port, &console->loop, STDERR_FILENO, EV_WRITE, err) < 0) {
        console_close(console);
        return -1;
    }
    *ret = console;
    return 0;
}

void console_close(Console *console)
{
    if (!console)
        return;
    flush(console);
    sink_clear(&console->sink);
    event_free(console->flush);
    free(console);
}

void console_line(Console *console, const char *speaker, const char *text)
{
    if (sink_queued(&console->sink) > QUEUED_MAX) {
        console->lost_lines++;
        return;
    }

    AUTO_FREE char *shown = text_printable(text);

    buffer_print(console->sink.queue, "%s: %s\n", speaker, shown);
    event_active(console->flush, EV_TIMEOUT, 0);
}

void console_say(Console *console, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    console_line(console, "mcpcage", text);
}

void console_error(Console *console, const Error *err)
{
    console_line(console, "mcpcage", err->message);
    if (err->mend[0])
        console_line(console, "mcpcage", err->mend);
}
