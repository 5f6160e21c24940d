#include <string.h>

#include "base/cleanup.h"
#include "base/fdpass.h"
#include "base/file.h"
#include "init/init.h"

enum {
    MAX_PART = 64 << 20
};

static int read_strings(int fd, StrList *list, Error *err)
{
    AUTO_FREE char *bytes = NULL;
    size_t size = 0;

    if (fd_read_all(fd, MAX_PART, &bytes, &size, err) < 0)
        return -1;
    for (size_t at = 0; at < size; at += strlen(bytes + at) + 1)
        strlist_add(list, bytes + at);
    return 0;
}

static int read_parts(Job *job, const int *fds, Error *err)
{
    char *expected = NULL;
    char *seccomp = NULL;
    size_t size = 0;

    if (read_strings(fds[INIT_FD_ARGV], &job->argv, err) < 0 ||
        read_strings(fds[INIT_FD_ENV], &job->env, err) < 0 ||
        read_strings(fds[INIT_FD_PATHS], &job->paths, err) < 0 ||
        fd_read_all(fds[INIT_FD_EXPECTED], MAX_PART, &expected, &size, err) < 0)
        return -1;
    job->expected = (InitExpected *)expected;
    if (fd_read_all(fds[INIT_FD_SECCOMP], MAX_PART, &seccomp, &job->seccomp_size, err) < 0)
        return -1;
    job->seccomp = seccomp;
    if (size != job->paths.count * sizeof(InitExpected) || !job->argv.count || !job->env.count)
        return error_set(err, EPROTO, "they are incomplete");
    return 0;
}

int job_receive(int control, Job *job, Error *err)
{
    __attribute__((cleanup(attachments_close))) Attachments attached = {0};
    ssize_t size = fdpass_receive(control, &job->settings, sizeof job->settings, &attached);

    if (size != sizeof job->settings || job->settings.version != INIT_PROTOCOL_VERSION ||
        attached.count != INIT_FD_COUNT) {
        error_set(err, EPROTO, "mcpcage and mcpcage-init do not come from the same build");
        return error_mend(err, "install mcpcage again");
    }
    if (read_parts(job, attached.fds, err) < 0)
        return error_wrap(err, "mcpcage-init cannot read its instructions");
    for (size_t i = 0; i < ARRAY_LEN(job->stdio); i++)
        job->stdio[i] = take_fd(&attached.fds[INIT_FD_INPUT + i]);
    return 0;
}

bool receive_order(int control, InitOrder *order)
{
    return TEMP_FAILURE_RETRY(read(control, order, sizeof *order)) == sizeof *order;
}

bool receive_go(int control)
{
    InitOrder order;

    return receive_order(control, &order) && order.kind == INIT_GO;
}
