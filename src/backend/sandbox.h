/* A sandbox from outside: starting the back end's process, and talking to mcpcage-init. */
#pragma once

#include "backend/temp_folders.h"
#include "base/fdpass.h"
#include "base/init_protocol.h"
#include "base/notice.h"
#include "plan/plan.h"

/* What the supervisor brings to a start. The hooks put the process under its limits. */
typedef struct {
    int stdio[3]; /* The server's ends of its pipes. Borrowed. */
    pid_t (*fork)(void *context);
    int (*in_child)(void *context, Error *err);
    int (*meanwhile)(void *context, Error *err); /* In the parent, once for each try. */
    void *context;
    Notifier notifier;
} Launch;

typedef struct {
    pid_t monitor; /* The back end's own process, our child; 0 once reaped. */
    pid_t init;
    int control;
    Attachments view; /* Indexed by READY_FD_*. */
    TempFolders temp;
    pid_t warden; /* A container has this in place of a monitor, and it outlives the tree. */
    int init_fd;  /* With a warden: readable once init has ended, or -1. */
} Sandbox;

#define SANDBOX_NONE ((Sandbox){.control = -1})

/* Runs in the child, which is the right host user only once this has seen to it. Must execute the
 * back end's program so that init gets `control`, and returns only on failure. */
typedef int (*SandboxExec)(void *context, int control, Error *err);

/* Forks, runs `exec`, and waits for init to be ready. Where the back end's program ended before
 * init said anything, the error's code is ECHILD, and its message is what the program printed. */
int sandbox_spawn(const Plan *plan, const Launch *launch, SandboxExec exec, void *context,
                  Sandbox *ret, Error *err);

/* The second half of that, for a sandbox that has its monitor, and a control socket with
 * SO_PASSCRED. */
int sandbox_instruct(const Plan *plan, const Launch *launch, int diagnostics, Sandbox *sandbox,
                     Error *err);

/* Opens mcpcage-init so that it can be executed by a descriptor that is inherited. */
int sandbox_open_init(const Plan *plan, int *ret_fd, Error *err);

/* Makes an error, with the code ECHILD, of what a program has printed to a pipe. Gives -1. */
int sandbox_quote(int diagnostics, Error *err);

/* Has init start the server. On failure, `ret_status` is what `run` exits with. */
void sandbox_go(const Sandbox *sandbox);
int sandbox_await_start(const Sandbox *sandbox, int *ret_status, Error *err);

/* Never blocks. Returns false if init could not be told. */
bool sandbox_signal(const Sandbox *sandbox, InitOrderKind whom, int signal);

bool sandbox_ends_within(const Sandbox *sandbox, int timeout_ms);

/* For when `control` is readable. Returns the server's wait status; where init died without a
 * word, that of a process killed by SIGKILL, as the server then was. */
int sandbox_read_exit(const Sandbox *sandbox);

/* Kills whatever is left of the tree, and waits until it is gone. May be called again. */
void sandbox_end(Sandbox *sandbox);

/* After that, and after the last words to the client: waits while the engine removes a container.
 * If the wait is cut short, that goes on by itself. */
void sandbox_await_removal(Sandbox *sandbox);
