#include "gateway/chatter.h"

#include <string.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "net/events.h"

enum {
    LINE_BYTES = 4096,
    PIPE_BYTES = 64 << 10,
    PERIOD_MS = 100,
    COST_PER_PERIOD = 32 << 10,
    COST_OF_A_LINE = 64, /* Beside its bytes, or empty lines would be nearly free. */
};

struct Chatter {
    int fd;
    struct event *readable, *pause;
    Console *console;
    char *speaker;
    uint64_t period_start_ms, cost;
    size_t length;
    char line[LINE_BYTES + 1];
};

static void say_line(Chatter *chatter)
{
    chatter->line[chatter->length] = '\0';
    if (chatter->length)
        console_line(chatter->console, chatter->speaker, chatter->line);
    chatter->length = 0;
    chatter->cost += COST_OF_A_LINE;
}

static bool read_some(Chatter *chatter)
{
    char chunk[LINE_BYTES];
    ssize_t size = read(chatter->fd, chunk, sizeof chunk);

    if (size == 0 || (size < 0 && !would_block()))
        event_del(chatter->readable);
    for (ssize_t i = 0; i < size; i++) {
        if (chunk[i] != '\n' && chunk[i] != '\r')
            chatter->line[chatter->length++] = chunk[i] == '\t' || !chunk[i] ? ' ' : chunk[i];
        if (chunk[i] == '\n' || chatter->length == LINE_BYTES)
            say_line(chatter);
        chatter->cost++;
    }
    return size > 0;
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    Chatter *chatter = context;
    uint64_t now = clock_now_ms();

    (void)fd, (void)what;
    if (now - chatter->period_start_ms >= PERIOD_MS) {
        chatter->period_start_ms = now;
        chatter->cost = 0;
    }
    if (read_some(chatter) && chatter->cost > COST_PER_PERIOD) {
        event_del(chatter->readable);
        event_arm_for(chatter->pause, PERIOD_MS);
    }
}

static void on_pause_over(evutil_socket_t fd, short what, void *context)
{
    const Chatter *chatter = context;

    (void)fd, (void)what;
    event_arm(chatter->readable);
}

Chatter *chatter_new(struct event_base *loop, int fd, Console *console, const char *speaker)
{
    Chatter *chatter = xcalloc(1, sizeof *chatter);

    chatter->fd = fd;
    chatter->readable = must_have(event_new(loop, fd, EV_READ | EV_PERSIST, on_readable, chatter));
    chatter->pause = must_have(evtimer_new(loop, on_pause_over, chatter));
    chatter->console = console;
    chatter->speaker = xstrdup(speaker);
    event_arm(chatter->readable);
    return chatter;
}

void chatter_free(Chatter *chatter)
{
    if (!chatter)
        return;
    for (int reads = 0; reads < PIPE_BYTES / LINE_BYTES && read_some(chatter);)
        reads++;
    say_line(chatter);
    event_free(chatter->readable);
    event_free(chatter->pause);
    close_fd(&chatter->fd);
    free(chatter->speaker);
    free(chatter);
}
