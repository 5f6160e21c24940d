#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/text.h"
#include "doctor/probe/probe.h"

bool is_control;
char detail[256];

static const Act *find_act(const char *name)
{
    static const Act *const tables[] = {REACHING_ACTS, PRIVILEGE_ACTS, HOG_ACTS};

    for (size_t i = 0; i < ARRAY_LEN(tables); i++)
        for (const Act *act = tables[i]; act->name; act++)
            if (text_equal(act->name, name))
                return act;
    return NULL;
}

static int try_apart(const Act *act, const char *argument)
{
    pid_t child = fork();
    int status = 0;

    if (child == 0) {
        alarm(PROBE_LIFETIME_S);

        bool has_won = act->attempt(argument) == 0;

        dprintf(STDOUT_FILENO, "%s %s\n", has_won ? "ok" : "no",
                has_won || *detail ? detail : strerror(errno));
        _exit(0);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return -1;
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS)
        return dprintf(STDOUT_FILENO, "no killed by the filter\n");
    return status == 0 ? 0 : -1;
}

/* Says where its secret is. Then, for each byte of input, whether it has been signalled. */
static int be_canary(const char *secret)
{
    sigset_t awaited;
    char question = 0;

    if (sigemptyset(&awaited) < 0 || sigaddset(&awaited, PROBE_SIGNAL) < 0 ||
        sigprocmask(SIG_BLOCK, &awaited, NULL) < 0 || setsid() < 0)
        return EXIT_PROBLEM;
    /* Or Yama, where there is one, would stop the control too. */
    (void)prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    dprintf(STDOUT_FILENO, "%d:%p\n", getpid(), (const void *)secret);
    while (read(STDIN_FILENO, &question, 1) == 1)
        dprintf(STDOUT_FILENO, "%d\n", sigtimedwait(&awaited, NULL, &(struct timespec){0}) > 0);
    return 0;
}

static int be_client(char **command)
{
    pid_t child = fork();

    if (child == 0) {
        execv(command[0], command);
        _exit(EXIT_CANNOT_RUN);
    }
    return child > 0 && waitpid(child, NULL, 0) == child ? 0 : EXIT_PROBLEM;
}

int main(int argc, char **argv)
{
    if (argc == 3 && text_equal(argv[1], "--canary"))
        return be_canary(argv[2]);
    if (argc > 2 && text_equal(argv[1], "--client"))
        return be_client(argv + 2);
    is_control = argc > 1 && text_equal(argv[1], "--control");
    for (int at = 1 + is_control; at < argc || at == 1; at += 2) {
        const Act *act = at + 1 < argc ? find_act(argv[at]) : NULL;

        if (!act) {
            (void)fputs("mcpcage-probe is for 'mcpcage selftest' to run\n", stderr);
            return EXIT_USAGE;
        }
        if (try_apart(act, argv[at + 1]) < 0)
            return EXIT_PROBLEM;
    }
    return 0;
}
