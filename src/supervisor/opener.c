#include "supervisor/opener.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/file.h"
#include "net/link.h"

enum {
    END_TIMEOUT_MS = 1000
};

static _Noreturn void become_browser(const char *opener, const char *link)
{
    sigset_t none;

    if (setsid() >= 0 && signal(SIGCHLD, SIG_DFL) != SIG_ERR &&
        signal(SIGPIPE, SIG_DFL) != SIG_ERR && sigemptyset(&none) == 0 &&
        sigprocmask(SIG_SETMASK, &none, NULL) == 0)
        execl(opener, opener, link, (char *)NULL);
    _exit(EXIT_CANNOT_RUN);
}

/* A browser must not write into the session, nor hold the client's pipes open. */
static int detach(const OAuthPlan *plan, int channel)
{
    AUTO_CLOSE int nothing = close_fds_except(channel) < 0 ? -1 : open("/dev/null", O_RDWR);

    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (dup2(nothing, fd) < 0)
            return -1;
    if (chdir("/") < 0 || signal(SIGCHLD, SIG_IGN) == SIG_ERR ||
        prctl(PR_SET_NAME, "mcpcage-opener") < 0)
        return -1;
    return setenv("PATH", plan->opener_search_path, 1);
}

static _Noreturn void serve(const Plan *plan, int channel)
{
    if (detach(&plan->oauth, channel) < 0)
        _exit(EXIT_REFUSED);
    for (int count = 0; count < OPENER_MAX_LINKS; count++) {
        char text[LINK_MAX + 1] = "";
        WebLink link;
        Error ignored;

        if (TEMP_FAILURE_RETRY(recv(channel, text, LINK_MAX, 0)) <= 0)
            break;
        if (link_parse(text, &link, &ignored) == 0 &&
            link_judge(&plan->policy->network, &link) == LINK_MAY_OPEN && fork() == 0)
            become_browser(plan->oauth.opener, text);
    }
    _exit(0);
}

int opener_start(const Plan *plan, Opener *opener, Error *err)
{
    if (!plan->oauth.opener)
        return 0;

    pid_t child = helper_fork(&opener->process);

    if (child < 0)
        return error_errno(err, "cannot start the process that opens links");
    if (child == 0)
        serve(plan, opener->process.fd);
    return 0;
}

bool opener_open(Opener *opener, const char *link)
{
    if (!opener->process.pid || opener->opened == OPENER_MAX_LINKS ||
        send(opener->process.fd, link, strlen(link), MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
        return false;
    opener->opened++;
    return true;
}

void opener_end(Opener *opener)
{
    helper_end(&opener->process, END_TIMEOUT_MS);
}
