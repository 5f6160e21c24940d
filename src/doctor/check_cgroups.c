/* Which limits the kernel held in a real start, and which were left to the watchdog. */
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/json.h"
#include "base/text.h"
#include "doctor/checkup.h"
#include "limits/cgroup/hierarchy.h"
#include "limits/cgroup/scope.h"

static int mend_user_manager(const Platform *platform, Error *err)
{
    AUTO_FREE char *runtime = xasprintf("/run/user/%u", geteuid());

    /* As after su, or for an account that never logs in. */
    if (access(runtime, F_OK) < 0)
        return remedy_run(err, platform, "to give this user a systemd of its own",
                          "sudo loginctl enable-linger %u", geteuid());
    return remedy_install(err, platform, NEED_USER_BUS);
}

static int mend_cgroups(const Platform *platform, Error *err)
{
    AUTO_OWN_CGROUPS OwnCgroups own = {0};

    own_cgroups_find(&own);
    if (platform->container)
        return error_mend(err, "for limits that the kernel holds, give them to the container too");
    if (access("/run/systemd/system", F_OK) < 0)
        return error_mend(err, "without systemd, the kernel holds them all only if mcpcage starts "
                               "alone in a cgroup v2 that it can write");
    if (own.v1[CONTROLLER_MEMORY])
        return remedy_boot_flag(err, platform, "to use cgroup v2",
                                "systemd.unified_cgroup_hierarchy=1");
    if (platform->is_root)
        return error_mend(err, "check that /sys/fs/cgroup/cgroup.controllers lists cpu, io, memory "
                               "and pids, and that the kernel's command line disables none");
    return scope_is_possible() ? remedy_delegation(err, platform)
                               : mend_user_manager(platform, err);
}

/* Limits apply without a sandbox too, so that serves where no back end works. */
static const char *measured_run(const Checkup *checkup, Error *err)
{
    if (checkup->in_use < ISOLATION_NONE)
        return ISOLATION_NAMES[checkup->in_use];
    if (scratch_try(checkup->scratch, &(Cage){.type = ISOLATION_NONE}, "none", "", NULL, err) < 0)
        return NULL;
    return "none";
}

void check_cgroups(Checkup *checkup)
{
    Error err = {.message = "nothing could be started"};
    const char *name = checkup->scratch ? measured_run(checkup, &err) : NULL;
    AUTO_JSON json_t *ending = name ? scratch_event(checkup->scratch, name, "exit") : NULL;
    AUTO_STRLIST StrList held = {0};
    AUTO_STRLIST StrList watched = {0};
    const char *kernel_means = NULL;
    const char *limit = NULL;
    json_t *figures = NULL;

    if (!ending) {
        checkup_add(checkup, "cgroups", STATUS_UNTRIED, NULL, "%s", err.message);
        return;
    }

    json_t *means_of = json_new_object();

    json_object_foreach(json_object_get(ending, "limits"), limit, figures)
    {
        const char *means = json_string_value(json_object_get(figures, "enforcedBy")) ?: "none";

        json_put(means_of, limit, json_text(means));
        if (text_equal(means, "watchdog")) {
            strlist_add(&watched, limit);
        } else if (!text_equal(means, "none") && !text_equal(means, "rlimit")) {
            strlist_add(&held, limit);
            kernel_means = means;
        }
    }

    AUTO_FREE char *held_list = strlist_join(&held, ", ");
    AUTO_FREE char *watched_list = strlist_join(&watched, ", ");
    AUTO_JSON json_t *fallback = scratch_event(checkup->scratch, name, "limits-fallback");

    if (watched.count) {
        mend_cgroups(&checkup->platform, &err);
        checkup_add(checkup, "cgroups", STATUS_GAP, &err,
                    "the watchdog holds %s, which a server can pass for a moment", watched_list);
    } else {
        checkup_add(checkup, "cgroups", STATUS_OK, NULL, "no limit needs the watchdog");
    }
    if (kernel_means)
        checkup_note(checkup, "the kernel holds %s (%s)", held_list, kernel_means);
    if (fallback)
        checkup_note(checkup, "%s", json_string_at(fallback, "message"));
    checkup_put(checkup, "limits", means_of);
}
