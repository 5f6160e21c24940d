/* Look-ups outside, off the loop and capped. Those who ask the same thing at once share one. */
#pragma once

#include <event2/event.h>
#include <sys/queue.h>

#include "base/error.h"
#include "base/notice.h"
#include "net/lookup.h"

typedef struct Resolver Resolver;

typedef struct Waiter {
    void (*on_answer)(void *context, const Answer *answer);
    void *context;
    bool is_waiting;
    LIST_ENTRY(Waiter) link;
} Waiter;

typedef enum {
    PREFER_FRESH,  /* Addresses found within the last second count as fresh. */
    PREFER_RECENT, /* For a connection that follows the server's own look-up. */
} Freshness;

#define RESOLVER_CAP_TEXT "too many look-ups"

/* It forks. */
int resolver_new(struct event_base *loop, const Notifier *notifier, Resolver **ret, Error *err);
pid_t resolver_helper(const Resolver *resolver); /* 0 for NULL. */

/* No waiter may be left. Takes NULL. */
void resolver_free(Resolver *resolver);

/* Calls the waiter once, perhaps before it returns. Over the cap it returns false instead. */
bool resolver_ask(Resolver *resolver, const Question *question, Freshness freshness,
                  Waiter *waiter);

/* Does nothing if it is not waiting. */
void waiter_cancel(Waiter *waiter);
