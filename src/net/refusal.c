#include "net/refusal.h"

#include "base/alloc.h"
#include "net/events.h"

enum {
    WAIT_MS = 500
};

static void reset(struct event **slot)
{
    int client = event_get_fd(*slot);

    event_drop(slot);
    socket_reset(&client);
}

static void on_due(int fd, short what, void *context)
{
    (void)fd, (void)what;
    reset(context);
}

void refuse(Refusals *refusals, struct event_base *loop, int client)
{
    for (size_t i = 0; i < REFUSALS_MAX; i++) {
        struct event **slot = &refusals->waiting[i];

        if (!*slot) {
            *slot = must_have(event_new(loop, client, EV_READ, on_due, slot));
            event_arm_for(*slot, WAIT_MS);
            return;
        }
    }
    socket_reset(&client);
}

void refusals_clear(Refusals *refusals)
{
    for (size_t i = 0; i < REFUSALS_MAX; i++)
        if (refusals->waiting[i])
            reset(&refusals->waiting[i]);
}
