/* A run under `learn`. Its policy is the given one, or a narrower one that shows more. */
#include <signal.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/exit_code.h"
#include "learn/changes.h"
#include "learn/learn.h"
#include "learn/recorder.h"
#include "learn/scribe.h"
#include "net/rules.h"
#include "policy/isolation.h"
#include "policy/name.h"
#include "store/store.h"

/* The broker listens port by port, so it cannot stand in for all of the mode full. */
static const uint16_t COMMON_PORTS[] = {22, 80, 443, 465, 587, 993, 1433, 3306, 5432, 6379, 27017};

int learn_prepare(Learning *learning, const Policy *policy, Error *err)
{
    if (policy->isolation.type != ISOLATION_BUBBLEWRAP) {
        error_fill(err, ENOTSUP, "learn can watch a server only under bubblewrap, not under %s",
                   ISOLATION_NAMES[policy->isolation.type]);
        return error_mend(err,
                          policy->isolation.type == ISOLATION_CONTAINER
                              ? "'mcpcage logs NAME --denied' lists the hosts that it is refused"
                              : "learn with --isolation bubblewrap");
    }
    /* The recorder would wait for the file system's daemon, and that for the recorder. */
    if (policy->filesystem.fuse) {
        error_fill(err, ENOTSUP, "learn cannot watch a server that may mount FUSE file systems");
        return error_mend(err, "learn without filesystem.fuse, and add that afterwards");
    }
    learning->changes = json_new_object();
    return changes_from_flags(learning->changes, policy, &learning->unsaved, err);
}

void learn_clear(Learning *learning)
{
    json_decref(learning->changes);
    strlist_clear(&learning->unsaved);
}

/* Only the broker sees hosts. For `full` it allows them all, and for `none` none. */
static void route_through_broker(Policy *policy, Ports *ports)
{
    static HostRule any = {.kind = HOST_RULE_ANY, .text = (char *)"*", .origin = (char *)"learn"};
    NetworkPolicy *network = &policy->network;

    /* Without a network, a runner that runs as typed is told to stay offline. */
    if (network->mode == NETWORK_PARTIAL ||
        (network->mode == NETWORK_NONE && !policy->package.argv.count &&
         command_fetches_package(policy->command ?: "", &policy->args)))
        return;
    for (size_t i = 0; i < network->allowed_ports.count; i++)
        *LIST_APPEND(ports) = network->allowed_ports.items[i];
    for (size_t i = 0; i < ARRAY_LEN(COMMON_PORTS); i++)
        if (!ports_have(ports, COMMON_PORTS[i]))
            *LIST_APPEND(ports) = COMMON_PORTS[i];
    network->allowed_ports = *ports;
    network->allowed_hosts = (HostRules){&any, network->mode == NETWORK_FULL};
    network->mode = NETWORK_PARTIAL;
}

typedef struct {
    Learning *learning;
    const Policy *policy; /* As it was given. */
    sigset_t signals;     /* The mask for after the run. */
    Recorder recorder;
    Scribe scribe;
    bool has_started;
} Helpers;

static int start_helpers(void *context, const Plan *plan, int listener, int server_fd, Error *err)
{
    Helpers *helpers = context;

    if (recorder_start(&helpers->recorder, plan, listener, server_fd, err) < 0)
        return -1;
    return scribe_start(&helpers->scribe, helpers->learning, helpers->policy, &helpers->signals,
                        err);
}

static void started(void *context)
{
    ((Helpers *)context)->has_started = true;
}

static void hear(void *context, const Notice *notice)
{
    recorder_hear(&((Helpers *)context)->recorder, notice);
}

static void helpers_clear(Helpers *helpers)
{
    scribe_end(&helpers->scribe);
    record_clear(&helpers->recorder.heard);
}

/* A record that cannot be added to is better found before the work than after it. */
static int check_record(const Learning *learning, const Policy *policy, Error *err)
{
    __attribute__((cleanup(store_close))) ServerStore store = SERVER_STORE_NONE;
    AUTO_RECORD Record earlier = record_new();

    if (store_open(policy->store, policy->name, &store, err) < 0 ||
        (learning->forgets && record_forget(store.fd, err) < 0))
        return -1;
    return record_load(store.fd, &earlier, err) < 0 && err->code != ENOENT ? -1 : 0;
}

int learn_observe(Learning *learning, const Policy *policy, int *ret_status, Error *err)
{
    __attribute__((cleanup(helpers_clear))) Helpers helpers = {
        .learning = learning,
        .policy = policy,
        .recorder = {.channel = -1, .heard = record_new()},
        .scribe = SCRIBE_NONE,
    };
    Policy watched = *policy;
    Ports ports = {0};

    if (check_record(learning, policy, err) < 0)
        return -1;
    /* A question can be interrupted, and a client's SIGTERM does not cut the saving short. */
    if (sigprocmask(SIG_SETMASK, NULL, &helpers.signals) < 0 ||
        sigaddset(&helpers.signals, SIGTERM) < 0)
        return error_errno(err, "cannot read the signal mask");
    watched.isolation.fallback = (StrList){0};
    route_through_broker(&watched, &ports);

    const Observer observer = {
        start_helpers, started, hear, &helpers, {&helpers.recorder.pid, &helpers.scribe.pid}};

    *ret_status = supervise_observed(&watched, &observer);
    free(ports.items);
    if (recorder_finish(&helpers.recorder, err) < 0) {
        scribe_log_failure(&helpers.scribe, err);
        return -1;
    }
    if (sigprocmask(SIG_SETMASK, &helpers.signals, NULL) < 0)
        return error_errno(err, "cannot restore the signal mask");
    /* A start that mcpcage gave up on has shown nothing, not that the server needs nothing. */
    if (!helpers.has_started && *ret_status == EXIT_REFUSED)
        return 0;
    return helpers.scribe.pid ? scribe_conclude(&helpers.scribe, err) : 0;
}
