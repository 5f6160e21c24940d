/* How the layers below the supervisor tell the user something, without knowing where it goes. */
#pragma once

#include <jansson.h>

typedef enum {
    NOTICE_STEP,    /* Shown with --verbose; not logged. */
    NOTICE_RECORD,  /* Logged, and shown with --verbose. */
    NOTICE_WARNING, /* Logged and shown. */
    NOTICE_DENIAL,  /* Logged and shown; floods are counted instead. Listed by `logs --denied`. */
} NoticeLevel;

typedef struct {
    NoticeLevel level;
    const char *event;   /* The log line's `event`. */
    const char *message; /* One line. It may hold hostile bytes: the receiver escapes them. */
    const char *mend;    /* What would allow or mend it, or NULL. */
    json_t *fields;      /* More keys for the log line, or NULL. The sender keeps ownership. */
} Notice;

typedef struct {
    void (*send)(void *context, const Notice *notice);
    void *context;
} Notifier;

static inline void notify(const Notifier *notifier, const Notice *notice)
{
    notifier->send(notifier->context, notice);
}

void notify_text(const Notifier *notifier, NoticeLevel level, const char *event, const char *format,
                 ...) __attribute__((format(printf, 4, 5)));

#define notify_step(notifier, ...) notify_text(notifier, NOTICE_STEP, "step", __VA_ARGS__)
