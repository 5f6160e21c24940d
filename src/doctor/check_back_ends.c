/* Each back end is really started, so its failure and its mend are those that `run` would give. */
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "doctor/checkup.h"
#include "policy/load.h"

static void note_gaps(Checkup *checkup, const Cage *cage)
{
    AUTO_JSON json_t *explained = NULL;
    const char *id = NULL;
    json_t *text = NULL;
    Error ignored;

    if (scratch_explain(checkup->scratch, cage, "", &explained, &ignored) < 0)
        return;
    json_object_foreach(json_object_get(json_object_get(explained, "sandbox"), "unenforced"), id,
                        text)
        checkup_note(checkup, "not enforced: %s", json_string_value(text) ?: id);
}

static void check_back_end(Checkup *checkup, Isolation type)
{
    const char *name = ISOLATION_NAMES[type];
    const Cage cage = cage_of(checkup->policy, type);
    Error err;

    if (type == ISOLATION_CONTAINER && !cage.image) {
        error_add_mend(&err, "to try it, name an image that you have with --image");
        checkup_add(checkup, name, STATUS_UNTRIED, &err, "it needs an image");
    } else if (scratch_try(checkup->scratch, &cage, name, "", NULL, &err) < 0) {
        checkup_add(checkup, name, STATUS_GAP, &err, "%s", err.message);
    } else {
        checkup->works[type] = true;
        checkup_add(checkup, name, STATUS_OK, NULL, "it started a program");
        note_gaps(checkup, &cage);
    }
}

/* The broker and the keeper enter the sandbox's namespaces from outside, which a host may forbid
 * though it lets bubblewrap make them. */
static void check_joining(Checkup *checkup)
{
    AUTO_FREE char *guarded = path_join(checkup->scratch->folder, "granted/.ssh");
    Error err;

    if (dir_ensure_path(guarded, 0700, &err) < 0 ||
        scratch_try(checkup->scratch, &(Cage){.type = ISOLATION_BUBBLEWRAP}, "joining",
                    "--allow-host doctor.invalid --write granted", NULL, &err) < 0)
        checkup_add(checkup, "host-rules", STATUS_GAP, &err, "%s", err.message);
    else
        checkup_add(checkup, "host-rules", STATUS_OK, NULL,
                    "bubblewrap started with --allow-host and a guarded grant");
}

static void blame_order(Checkup *checkup)
{
    Error err;

    for (Isolation type = 0; type < ISOLATION_NONE; type++) {
        if (!checkup->works[type])
            continue;
        error_add_mend(&err, "use --isolation %s, or add that to isolation.fallback",
                       ISOLATION_NAMES[type]);
        checkup_add(checkup, "run", STATUS_PROBLEM, &err,
                    "no back end that your settings name works here");
        return;
    }
    error_add_mend(&err, "mend one of those above; bubblewrap enforces the most");
    checkup_add(checkup, "run", STATUS_PROBLEM, &err, "no back end works, so no server can run");
}

static void check_order(Checkup *checkup)
{
    const IsolationOrder order = isolation_order(&checkup->policy->isolation);
    Error err;

    if (order.items[0] == ISOLATION_NONE) {
        checkup->in_use = ISOLATION_NONE;
        error_add_mend(&err, "take that out of %s",
                       policy_origin(checkup->policy, "isolation.type"));
        checkup_add(checkup, "run", STATUS_PROBLEM, &err,
                    "servers run without a sandbox, since isolation.type is none");
        return;
    }
    for (size_t i = 0; i < order.count; i++) {
        if (order.items[i] == ISOLATION_CONTAINER && !checkup->policy->isolation.image) {
            checkup_add(checkup, "run", STATUS_UNTRIED, NULL,
                        "it uses a container, of the image that each server names");
            return;
        }
        if (!checkup->works[order.items[i]])
            continue;
        checkup->in_use = order.items[i];
        error_add_mend(&err, "mend %s, or choose --isolation %s to start without the warning",
                       ISOLATION_NAMES[order.items[0]], ISOLATION_NAMES[checkup->in_use]);
        checkup_add(checkup, "run", i ? STATUS_GAP : STATUS_OK, i ? &err : NULL, "it %s %s",
                    i ? "falls back to" : "uses", ISOLATION_NAMES[checkup->in_use]);
        return;
    }
    blame_order(checkup);
}

void check_back_ends(Checkup *checkup)
{
    if (!checkup->scratch)
        return;
    for (Isolation type = 0; type < ISOLATION_NONE; type++)
        check_back_end(checkup, type);
    if (checkup->works[ISOLATION_BUBBLEWRAP])
        check_joining(checkup);
    check_order(checkup);
}
