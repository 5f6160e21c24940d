#include "net/resolver.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "net/events.h"
#include "net/finder.h"

enum {
    PENDING_MAX = 256,
    RECENT_MAX = 64,
    RECENT_MS = 5000,
    FRESH_MS = 1000,
    BURST = 1000,       /* Look-ups that may be made at once, after a quiet spell. */
    MS_PER_LOOKUP = 10, /* The lasting rate. */
};

typedef struct Lookup {
    bool is_asked;
    Question question;
    Answer answer;
    uint64_t answered_ms;
    LIST_HEAD(, Waiter) waiters;
    LIST_ENTRY(Lookup) link;
} Lookup;

struct Resolver {
    Finder finder;
    struct event *readable; /* NULL once the finder has died. */
    const Notifier *notifier;
    Lookup *asked[FINDER_SLOTS];
    LIST_HEAD(, Lookup) pending;
    size_t pending_count;
    Lookup *recent[RECENT_MAX];
    size_t next_recent;
    uint64_t paid_until_ms; /* Each look-up moves this on; its lead over the clock is the debt. */
};

static bool same_question(const Question *a, const Question *b)
{
    return a->type == b->type && a->may_search == b->may_search &&
           text_equal(a->name.text, b->name.text);
}

static void free_lookup(Lookup *lookup)
{
    if (lookup)
        free(lookup->answer.reply);
    free(lookup);
}

static Lookup **find_recent(Resolver *resolver, const Question *question)
{
    for (size_t i = 0; i < RECENT_MAX; i++)
        if (resolver->recent[i] && same_question(&resolver->recent[i]->question, question))
            return &resolver->recent[i];
    return NULL;
}

static void finish(Resolver *resolver, Lookup *lookup)
{
    Lookup **slot = find_recent(resolver, &lookup->question);

    LIST_REMOVE(lookup, link);
    resolver->pending_count--;
    if (!slot)
        slot = &resolver->recent[resolver->next_recent++ % RECENT_MAX];
    free_lookup(*slot);
    *slot = lookup;
    lookup->answered_ms = clock_now_ms();
    for (Waiter *waiter; (waiter = LIST_FIRST(&lookup->waiters));) {
        waiter_cancel(waiter);
        waiter->on_answer(waiter->context, &lookup->answer);
    }
}

/* The newest is first in the list. */
static Lookup *longest_waiting(const Resolver *resolver)
{
    Lookup *found = NULL;

    for (Lookup *each = LIST_FIRST(&resolver->pending); each && !each->is_asked;
         each = LIST_NEXT(each, link))
        found = each;
    return found;
}

static void fill_slots(Resolver *resolver)
{
    for (unsigned slot = 0; slot < FINDER_SLOTS; slot++) {
        if (resolver->asked[slot])
            continue;

        Lookup *lookup = longest_waiting(resolver);

        /* Its socket has room for all slots, so only its death fails this, and that is heard. */
        if (!lookup || finder_ask(&resolver->finder, slot, &lookup->question) < 0)
            return;
        lookup->is_asked = true;
        resolver->asked[slot] = lookup;
    }
}

static void give_up(Resolver *resolver, const Error *cause)
{
    event_drop(&resolver->readable);
    notify(resolver->notifier, &(Notice){NOTICE_WARNING, "warning", cause->message,
                                         "start the server again to let it reach hosts", NULL});
    for (Lookup *lookup; (lookup = LIST_FIRST(&resolver->pending));) {
        lookup->answer.status = LOOKUP_FAILED;
        finish(resolver, lookup);
    }
}

static void on_answer(int fd, short what, void *context)
{
    Resolver *resolver = context;
    unsigned slot = 0;
    Answer answer;
    Error err;

    (void)fd, (void)what;
    if (finder_hear(&resolver->finder, &slot, &answer, &err) < 0) {
        give_up(resolver, &err);
        return;
    }

    Lookup *lookup = TAKE_PTR(resolver->asked[slot]);

    if (!lookup) {
        free(answer.reply);
        return;
    }
    lookup->answer = answer;
    fill_slots(resolver);
    finish(resolver, lookup);
}

static uint64_t lookups_owed(Resolver *resolver)
{
    uint64_t now = clock_now_ms();

    if (resolver->paid_until_ms < now)
        resolver->paid_until_ms = now;
    return (resolver->paid_until_ms - now) / MS_PER_LOOKUP;
}

static Lookup *join_or_start(Resolver *resolver, const Question *question)
{
    Lookup *lookup;

    for (lookup = LIST_FIRST(&resolver->pending); lookup; lookup = LIST_NEXT(lookup, link))
        if (same_question(&lookup->question, question))
            return lookup;
    if (resolver->pending_count >= PENDING_MAX || lookups_owed(resolver) >= BURST)
        return NULL;
    lookup = xcalloc(1, sizeof *lookup);
    lookup->question = *question;
    LIST_INSERT_HEAD(&resolver->pending, lookup, link);
    resolver->pending_count++;
    resolver->paid_until_ms += MS_PER_LOOKUP;
    fill_slots(resolver);
    return lookup;
}

/* A busy server gets recent answers too, so that one name cannot use up its whole allowance. */
static bool may_reuse(Resolver *resolver, const Lookup *lookup, Freshness freshness)
{
    uint64_t age = clock_now_ms() - lookup->answered_ms;

    if (age < FRESH_MS && lookup->answer.addresses.count > 0)
        return true;
    return age < RECENT_MS && (freshness == PREFER_RECENT || lookups_owed(resolver) >= BURST / 4);
}

bool resolver_ask(Resolver *resolver, const Question *question, Freshness freshness, Waiter *waiter)
{
    Lookup **recent = find_recent(resolver, question);
    Lookup *lookup;

    if (recent && may_reuse(resolver, *recent, freshness)) {
        waiter->on_answer(waiter->context, &(*recent)->answer);
        return true;
    }
    if (!resolver->readable) {
        waiter->on_answer(waiter->context, &(Answer){.status = LOOKUP_FAILED});
        return true;
    }
    lookup = join_or_start(resolver, question);
    if (!lookup)
        return false;
    waiter->is_waiting = true;
    LIST_INSERT_HEAD(&lookup->waiters, waiter, link);
    return true;
}

void waiter_cancel(Waiter *waiter)
{
    if (waiter->is_waiting)
        LIST_REMOVE(waiter, link);
    waiter->is_waiting = false;
}

int resolver_new(struct event_base *loop, const Notifier *notifier, Resolver **ret, Error *err)
{
    Finder finder;

    if (finder_start(&finder, err) < 0)
        return -1;

    Resolver *resolver = xcalloc(1, sizeof *resolver);

    resolver->finder = finder;
    resolver->notifier = notifier;
    resolver->readable =
        must_have(event_new(loop, finder.fd, EV_READ | EV_PERSIST, on_answer, resolver));
    event_arm(resolver->readable);
    *ret = resolver;
    return 0;
}

pid_t resolver_helper(const Resolver *resolver)
{
    return resolver ? resolver->finder.pid : 0;
}

void resolver_free(Resolver *resolver)
{
    if (!resolver)
        return;
    event_drop(&resolver->readable);
    finder_end(&resolver->finder);
    for (Lookup *lookup = LIST_FIRST(&resolver->pending), *next = NULL; lookup; lookup = next) {
        next = LIST_NEXT(lookup, link);
        free_lookup(lookup);
    }
    for (size_t i = 0; i < RECENT_MAX; i++)
        free_lookup(resolver->recent[i]);
    free(resolver);
}
