/* Writers never wait for each other. A line is one write to a file opened for appending. A file is
 * renamed only once it is full, so each writer learns of a rotation from the size of its own. */
#include "store/log.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"

struct Log {
    int folder_fd;
    int fd;
    char *server;
    Steward *steward;
};

static int reopen(Log *log, Error *err)
{
    AUTO_CLOSE int fd =
        open_no_links(log->folder_fd, LOG_FILE, O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK, 0600);
    struct stat status;

    if (fd < 0 || fstat(fd, &status) < 0)
        return error_errno(err, "cannot open %s of the server '%s'", LOG_FILE, log->server);
    if (!S_ISREG(status.st_mode))
        return error_set(err, EINVAL, "%s of the server '%s' is not a regular file", LOG_FILE,
                         log->server);
    close_fd(&log->fd);
    log->fd = take_fd(&fd);
    return 0;
}

int log_open(int server_fd, const char *server, Log **ret, Error *err)
{
    int folder_fd = fcntl(server_fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

    if (folder_fd < 0)
        return error_errno(err, "cannot open the log");

    Log *log = xcalloc(1, sizeof *log);

    *log = (Log){.folder_fd = folder_fd, .fd = -1, .server = xstrdup(server)};
    if (reopen(log, err) < 0) {
        log_close(log);
        return -1;
    }
    *ret = log;
    return 0;
}

static int rotate(Log *log, Error *err)
{
    struct stat ours;
    struct stat named;

    if (fstat(log->fd, &ours) < 0)
        return error_errno(err, "cannot measure the log");
    if (ours.st_nlink == 0)
        return reopen(log, err);
    if (ours.st_size < LOG_ROTATE_BYTES)
        return 0;

    /* The lock keeps a second writer from renaming the new file over the old. A holder that was
     * stopped midway is overruled in the end, so that the log stays bounded. */
    bool may_rename = flock(log->fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
                      ours.st_size >= (off_t)2 * LOG_ROTATE_BYTES;
    bool is_current = fstatat(log->folder_fd, LOG_FILE, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
                      named.st_ino == ours.st_ino;

    if (is_current && !may_rename)
        return 0;
    if (is_current && renameat(log->folder_fd, LOG_FILE, log->folder_fd, LOG_OLDER_FILE) < 0)
        return error_errno(err, "cannot rotate the log");
    return reopen(log, err);
}

static int give_current(void *context, void *data, int *fd, Error *err)
{
    Log *log = context;

    (void)data;
    close_fd(fd);
    if (rotate(log, err) < 0)
        return -1;
    *fd = fcntl(log->fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return *fd < 0 ? error_errno(err, "cannot open the log") : 0;
}

static const Errand GIVE_CURRENT = {give_current, 0};

void log_enlist(Log *log, Steward *steward)
{
    log->steward = steward;
    steward_enlist(steward, &GIVE_CURRENT, log);
    steward_keep(steward, log->folder_fd);
    steward_keep(steward, log->fd);
}

static int make_room(Log *log, Error *err)
{
    struct stat ours;
    int current = -1;

    if (fstat(log->fd, &ours) == 0 && ours.st_nlink > 0 && ours.st_size < LOG_ROTATE_BYTES)
        return 0;
    if (steward_ask(log->steward, &GIVE_CURRENT, log, NULL, &current, err) < 0)
        return -1;
    close_fd(&log->fd);
    log->fd = current;
    return 0;
}

static json_t *time_now(void)
{
    struct timespec now;
    struct tm parts;
    char seconds[32];

    if (clock_gettime(CLOCK_REALTIME, &now) < 0 || !gmtime_r(&now.tv_sec, &parts) ||
        !strftime(seconds, sizeof seconds, "%Y-%m-%dT%H:%M:%S", &parts))
        return json_null();
    return json_sprintf("%s.%03ldZ", seconds, now.tv_nsec / 1000000);
}

static char *make_line(const Log *log, const char *event, json_t *fields)
{
    AUTO_JSON json_t *entry = json_new_object();

    json_put(entry, "version", json_integer(LOG_FORMAT_VERSION));
    json_put(entry, "time", time_now());
    json_put(entry, "server", json_text(log->server));
    json_put(entry, "pid", json_integer(getpid()));
    json_put(entry, "event", json_text(event));
    if (json_is_object(fields) && json_object_update_missing(entry, fields) < 0)
        out_of_memory();
    return json_line(entry);
}

int log_write(Log *log, const char *event, json_t *fields, Error *err)
{
    AUTO_FREE char *line = make_line(log, event, fields);

    if (strlen(line) > LOG_LINE_BYTES) {
        AUTO_JSON json_t *rest = must_have(json_pack("{sbsO*sO*}", "truncated", true, "level",
                                                     json_object_get(fields, "level"), "message",
                                                     json_object_get(fields, "message")));

        free(line);
        line = make_line(log, event, rest);
    }
    if (strlen(line) > LOG_LINE_BYTES)
        return error_set(err, EMSGSIZE, "a line is too long for the log");
    if (make_room(log, err) < 0)
        return -1;
    if (fd_write_all(log->fd, line, strlen(line)) < 0)
        return error_errno(err, "cannot write to the log");
    return 0;
}

void log_close(Log *log)
{
    if (!log)
        return;
    close_fd(&log->fd);
    close_fd(&log->folder_fd);
    free(log->server);
    free(log);
}
