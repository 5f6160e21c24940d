/* The state of a run, shared by the files of this folder. */
#pragma once

#include <event2/event.h>
#include <time.h>

#include "backend/backend.h"
#include "backend/fallback.h"
#include "backend/keeper.h"
#include "backend/mounter.h"
#include "limits/limiter.h"
#include "net/network.h"
#include "store/runs.h"
#include "store/store.h"
#include "supervisor/relay.h"
#include "supervisor/reporter.h"
#include "supervisor/supervisor.h"
#include "supervisor/tool_rules.h"

typedef enum {
    EVENT_SIGNAL,
    EVENT_INIT,
    EVENT_CLIENT,
    EVENT_KEEPER,
    EVENT_MOUNTER,
    EVENT_STEWARD,
    EVENT_UNGUARDED,
    EVENT_FLUSH,
    EVENT_THROTTLE,
    EVENT_LIFETIME,
    EVENT_TERM,
    EVENT_KILL,
    EVENT_LAST_BYTES,
    EVENT_COUNT,
} RunEvent;

typedef struct Login Login;

/* Why mcpcage ended the server. The first cause stands. */
typedef struct {
    const char *reason; /* For the log; NULL where the server ended by itself. */
    int status;         /* What to exit with; 0 for the server's own status. */
    RpcErrorCode code;
    char *message; /* For the requests that wait; NULL leaves them unanswered. */
    json_t *data;
} Ending;

typedef struct {
    const Policy *policy;
    const Fallback *fallback;
    Plan *plan;
    Reporter *reporter;
    const Notifier *notifier;
    const Observer *observer; /* NULL but for `learn`. */
    Notifier of_network;
    ServerStore store;
    Limiter *limiter;
    Sandbox sandbox;
    Helper keeper;
    Helper mounter;
    Network *network;
    Login *login;          /* NULL without requiresOAuth. */
    ToolRules *tool_rules; /* These two are NULL where no tool is guarded. */
    ToolGuard *tool_guard;
    Relay *relay;
    Steward *steward;
    RunListing listing; /* Only the steward's copy has it. */
    RunEntry *entry;

    struct event_base *loop;
    struct event *events[EVENT_COUNT];
    int signal_fd;
    pid_t client;  /* Our parent, as it was before the first attempt. */
    int client_fd; /* Readable once it has ended. */

    time_t started_at;
    uint64_t started_ms, ended_ms;
    uint64_t kill_at_ms; /* 0 until the tree's death is on a timer. */
    bool backend_failed; /* The start failed for a reason that another back end may not have. */
    bool may_have_run;   /* Init has been told to start the server. */
    bool has_remarked;
    bool has_replied;
    bool input_ended;
    size_t last_waiting; /* Since the input ended: how many requests waited at the last look. */
    bool is_over;        /* The tree is dead. */
    StrList appeared;    /* Those of the plan's unguarded paths that have been reported. */
    Ending ending;
    int status;
} Run;

/* start.c */
int run_start(Run *run, Error *err);

/* lifecycle.c */
int lifecycle_watch(Run *run, Error *err);
void lifecycle_begin(Run *run); /* Starts the clocks, once the server runs. */
RelayCallbacks lifecycle_relay_callbacks(Run *run);
LimiterCallbacks lifecycle_limiter_callbacks(Run *run);

/* ending.c */
void run_arm(Run *run, RunEvent timer, uint64_t ms);
void ending_set_reason(Run *run, const char *reason);
/* Tells the user, and keeps the same words for the requests that wait. */
void ending_set_failure(Run *run, const Notice *notice, const char *reason, RpcErrorCode code,
                        int status);
void ending_set_verdict(Run *run, const Verdict *verdict);
void ending_terminate(Run *run, uint64_t grace_ms);
void ending_kill_within(Run *run, uint64_t ms);
void ending_kill(Run *run);
void ending_abandon(Run *run);    /* For a start that failed once the server may have run. */
void ending_leave(void *context); /* Ends the loop. */
void ending_on_init(evutil_socket_t fd, short what, void *context);
void ending_on_kill(evutil_socket_t fd, short what, void *context);
void ending_on_last_bytes(evutil_socket_t fd, short what, void *context);

/* login.c. Without requiresOAuth these do nothing. */
int login_prepare(Run *run, Error *err); /* Once the store is prepared, before the sandbox. */
int login_watch(Run *run, Error *err);   /* It forks. */
void login_conclude(Run *run);           /* Takes the last requests of a server that has ended. */
void login_enlist(const Login *login, Steward *steward);
void login_remove_folder(Login *login);
void login_disown_folder(Login *login); /* Leaves it to the steward. */
pid_t login_helper(const Login *login);
void login_free(Login *login);

/* signals.c */
int signals_block(Run *run, Error *err);
void signals_receive(evutil_socket_t fd, short what, void *context);

/* journal.c */
void journal_remarks(Run *run); /* Only the first call says anything. */
void journal_start(const Run *run);
void journal_exit(const Run *run);
json_t *journal_status(void *context);

/* unguarded.c: reports protected names that have appeared where there was no file to guard.
 * Returns whether one of them undoes a guard, in which case the server must be ended. Once it has
 * been, such a file is moved aside. */
bool unguarded_check(Run *run);
void unguarded_report(const Run *run, const char *path);
void unguarded_enlist(Run *run);

/* errands.c */
int errands_begin(Run *run, Error *err); /* Starts the steward. */
int errands_register(Run *run, const RunHandlers *handlers, Error *err);
void errands_tidy_up(Run *run); /* For when the sandbox is gone. The steward then ends. */

/* shed.c: gives up what the supervisor needed only for the start. */
int shed_privileges(const Run *run, Error *err);
