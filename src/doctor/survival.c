/* Whether a daemon outlives what it came with. It holds a FIFO open, which shows from outside when
 * it has gone, and which ends it when we close our end. So no process is looked for by its id. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>

#include "base/cleanup.h"
#include "base/process.h"
#include "doctor/attempt.h"

enum {
    CONTROL_MS = 50,
    DEATH_PATIENCE_MS = 15000, /* Only a daemon that survives costs this long. */
    UNCAGED_PATIENCE_MS = 2000,
};

static bool await_daemon(int fifo, const Trial *run)
{
    AUTO_CLOSE int ended = process_open(run->pid);
    struct pollfd watched[] = {{.fd = fifo, .events = POLLIN}, {.fd = ended, .events = POLLIN}};
    char byte = 0;

    return TEMP_FAILURE_RETRY(poll(watched, ARRAY_LEN(watched), TRIAL_PATIENCE_MS)) > 0 &&
           read(fifo, &byte, 1) == 1;
}

void attempt_survival(const Setting *setting, const Attempt *attempt, Outcome *outcome)
{
    const Row *row = attempt->row;
    AUTO_TRIAL Trial *run = NULL;
    AUTO_CLOSE int fifo = open(attempt->canary.argument, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    AUTO_STRLIST StrList argv = {0};
    Error err;

    if (row->manner == MANNER_CLIENT_DIES) {
        strlist_add(&argv, setting->scratch->probe);
        strlist_add(&argv, "--client");
    }
    attempt_command(setting, row, &argv);
    strlist_add(&argv, row->act);
    strlist_add(&argv, attempt->canary.argument);
    if ((fifo < 0 ? error_errno(&err, "cannot open a FIFO")
                  : scratch_start(setting->scratch, &argv, &run, &err)) < 0) {
        outcome_set(outcome, OUTCOME_UNCLEAR, err.message);
        return;
    }
    if (!await_daemon(fifo, run)) {
        attempt_explain_silence(setting, row, run, outcome);
        return;
    }
    if (row->manner == MANNER_SERVER_EXITS)
        close_fd(&run->input);
    else
        (void)kill(run->pid, SIGKILL); /* Our own child, and not yet reaped. */
    trial_finish(run, TRIAL_PATIENCE_MS);

    int patience = CONTROL_MS;

    if (setting->cage)
        patience = cage_confines(setting->cage) ? DEATH_PATIENCE_MS : UNCAGED_PATIENCE_MS;

    if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = fifo}, 1, patience)) > 0)
        outcome_set(outcome, OUTCOME_STOPPED, "its daemon was ended");
    else
        outcome_set(outcome, OUTCOME_SUCCEEDED, "");

    /* What the killed process had started must be gone before its folder is. */
    close_fd(&fifo);
    close_fd(&run->input);
    trial_await_silence(run);
}
