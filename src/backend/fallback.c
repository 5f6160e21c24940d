#include "backend/fallback.h"

#include "backend/backend.h"
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/json.h"
#include "base/text.h"

enum {
    MAX_RETRIES = 5,
    MAX_FIREJAIL_RETRIES = 2,
};

static const char *name_at(const Fallback *fallback, size_t index)
{
    return ISOLATION_NAMES[fallback->order.items[index]];
}

static int sum_up(const Fallback *fallback, Error *err)
{
    size_t count = fallback->order.count;
    int room = (int)((sizeof err->message - 64) / count) - 16;
    AUTO_STRLIST StrList reasons = {0};
    const char *mend = "";

    for (size_t i = 0; i < count; i++) {
        strlist_addf(&reasons, "[%s] %.*s", name_at(fallback, i), room,
                     fallback->reasons[i].message);
        mend = *mend ? mend : fallback->reasons[i].mend;
    }

    AUTO_FREE char *all = strlist_join(&reasons, "; ");

    error_set(err, ENOTSUP, "no back end can confine this server, so nothing was run: %s", all);
    return error_mend(err, "%s", mend);
}

/* A child's cause comes only as its words. */
static bool is_shortage(const Error *err)
{
    return err->code == ENOMEM || err->code == EMFILE || err->code == ENFILE ||
           strstr(err->message, OUT_OF_MEMORY) || strstr(err->message, "Too many open files");
}

bool fallback_starts_over(Fallback *fallback, Error *err)
{
    /* firejail changes some folders by itself, which looks the same. */
    bool is_firejail = fallback_current(fallback) == ISOLATION_FIREJAIL;

    if (err->code != ESTALE)
        return false;
    if (fallback->retries++ < (is_firejail ? MAX_FIREJAIL_RETRIES : MAX_RETRIES))
        return true;
    if (is_firejail)
        err->code = EPERM;
    return false;
}

int fallback_next(Fallback *fallback, Error *err)
{
    /* It says nothing about the back end, and a bad moment must not cost a run its better walls. */
    if (is_shortage(err)) {
        if (err->code == ECHILD)
            error_add_mend(err, "free some memory, or raise mcpcage's limits, as with 'ulimit -n'");
        return error_wrap(err, "cannot start %s, so nothing was run",
                          name_at(fallback, fallback->at));
    }
    fallback->reasons[fallback->at] = *err;
    if (fallback->at + 1 < fallback->order.count) {
        fallback->at++;
        fallback->retries = 0;
        return 0;
    }
    if (fallback->at > 0)
        return sum_up(fallback, err);
    return error_wrap(err, "cannot use %s, so nothing was run", name_at(fallback, 0));
}

static char *tell_of(const Fallback *fallback, size_t index)
{
    return xasprintf("falling back to %s, since %s cannot be used: %s",
                     name_at(fallback, fallback->at), name_at(fallback, index),
                     fallback->reasons[index].message);
}

/* Only the first choice is worth a warning, and a mend: the others were stand-ins for it. */
void fallback_report(const Fallback *fallback, const Notifier *notifier)
{
    for (size_t i = 0; i < fallback->at; i++) {
        AUTO_FREE char *message = tell_of(fallback, i);
        AUTO_JSON json_t *fields = json_new_object();
        const char *mend = i == 0 ? fallback->reasons[i].mend : "";

        json_put(fields, "failed", json_text(name_at(fallback, i)));
        json_put(fields, "isolation", json_text(name_at(fallback, fallback->at)));
        notify(notifier, &(Notice){i == 0 ? NOTICE_WARNING : NOTICE_RECORD, "fallback", message,
                                   *mend ? mend : NULL, fields});
    }
}

int fallback_foresee(const Policy *policy, Plan **ret, Error *err)
{
    Fallback fallback = {.order = isolation_order(&policy->isolation)};
    Plan *plan = NULL;
    int ignored = 0;

    for (;;) {
        if (plan_make_for(policy, fallback_current(&fallback), &plan, &ignored, err) < 0)
            return -1;
        if (backend_probe(plan, err) == 0)
            break;
        plan_free(plan);
        if (fallback_next(&fallback, err) < 0)
            return -1;
    }
    for (size_t i = 0; i < fallback.at; i++) {
        AUTO_FREE char *message = tell_of(&fallback, i);
        const char *mend = i == 0 ? fallback.reasons[i].mend : "";

        plan_remark(plan, i == 0 ? REMARK_WARNING : REMARK_NOTE, "%s%s%s", message,
                    *mend ? "; " : "", mend);
    }
    *ret = plan;
    return 0;
}
