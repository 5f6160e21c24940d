#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "store/log.h"

#define LINE_START "{\"version\":"

struct LogReader {
    int folder_fd;
    int fd;          /* The file being read, or -1 before the first. */
    int previous_fd; /* The one before. While it is open, no new file can get its inode. */
    size_t damaged_lines;
    size_t start, end;
    char buffer[2 * LOG_LINE_BYTES];
};

int log_reader_open(int server_fd, LogReader **ret, Error *err)
{
    int folder_fd = fcntl(server_fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

    if (folder_fd < 0)
        return error_errno(err, "cannot open the log");

    LogReader *reader = xcalloc(1, sizeof *reader);

    reader->folder_fd = folder_fd;
    reader->fd = reader->previous_fd = -1;
    *ret = reader;
    return 0;
}

static bool same_file(int a, int b)
{
    struct stat first;
    struct stat second;

    return a >= 0 && b >= 0 && fstat(a, &first) == 0 && fstat(b, &second) == 0 &&
           first.st_ino == second.st_ino;
}

/* Gives -1 for a file that does not exist, or that has been opened before. */
static int open_unread(const LogReader *reader, const char *name, int *ret_fd, Error *err)
{
    AUTO_CLOSE int fd = open_no_links(reader->folder_fd, name, O_RDONLY | O_NONBLOCK, 0);
    struct stat status;

    if (fd < 0 && errno == ENOENT)
        return 0;
    if (fd < 0 || fstat(fd, &status) < 0) {
        error_fill_errno(err, "cannot read %s", name);
        return error_in_store(err);
    }
    if (!S_ISREG(status.st_mode)) {
        error_fill(err, EINVAL, "cannot read %s: it is not a regular file", name);
        return error_in_store(err);
    }
    if (!same_file(fd, reader->fd) && !same_file(fd, reader->previous_fd))
        *ret_fd = take_fd(&fd);
    return 0;
}

/* Returns 1 if it read something, 0 at the end of the file, or -1. */
static int read_more(LogReader *reader, Error *err)
{
    if (reader->fd < 0)
        return 0;

    ssize_t got =
        read(reader->fd, reader->buffer + reader->end, sizeof reader->buffer - reader->end);

    if (got < 0)
        return error_errno(err, "cannot read the log");
    reader->end += (size_t)got;
    return got > 0;
}

/* Returns 1 if there may be more in the buffer or in a later file, 0 if not, or -1. */
static int fill(LogReader *reader, Error *err)
{
    AUTO_CLOSE int newest = -1;
    AUTO_CLOSE int older = -1;

    reader->end -= reader->start;
    memmove(reader->buffer, reader->buffer + reader->start, reader->end);
    reader->start = 0;
    if (reader->end == sizeof reader->buffer)
        reader->end = 0; /* No writer makes such a line. Its end will count as damaged. */

    /* Looking for a later file first, newest first, misses nothing if a rotation comes between. */
    if (open_unread(reader, LOG_FILE, &newest, err) < 0 ||
        open_unread(reader, LOG_OLDER_FILE, &older, err) < 0)
        return -1;

    int result = read_more(reader, err);

    if (result != 0 || (newest < 0 && older < 0))
        return result;
    reader->damaged_lines += reader->end > 0;
    reader->end = 0;
    close_fd(&reader->previous_fd);
    reader->previous_fd = reader->fd;
    reader->fd = take_fd(older >= 0 ? &older : &newest);
    return 1;
}

static json_t *parse_line(LogReader *reader, const char *line, size_t length)
{
    const char *end = line + length;
    const char *at = line;

    /* A full disk leaves half a line, and the next one follows it at once. */
    while (at && at < end) {
        AUTO_JSON json_t *entry = json_loadb(at, (size_t)(end - at), 0, NULL);

        if (json_is_string(json_object_get(entry, "event")))
            return TAKE_PTR(entry);
        reader->damaged_lines += at == line;
        at = memmem(at + 1, (size_t)(end - at - 1), LINE_START, strlen(LINE_START));
    }
    return NULL;
}

int log_reader_next(LogReader *reader, json_t **ret, Error *err)
{
    for (;;) {
        const char *line = reader->buffer + reader->start;
        const char *newline = memchr(line, '\n', reader->end - reader->start);

        if (!newline) {
            int result = fill(reader, err);

            if (result <= 0)
                return result;
            continue;
        }
        reader->start += (size_t)(newline - line) + 1;

        json_t *entry = parse_line(reader, line, (size_t)(newline - line));

        if (entry) {
            *ret = entry;
            return 1;
        }
    }
}

size_t log_reader_damaged_lines(const LogReader *reader)
{
    return reader->damaged_lines;
}

void log_reader_close(LogReader *reader)
{
    if (!reader)
        return;
    close_fd(&reader->fd);
    close_fd(&reader->previous_fd);
    close_fd(&reader->folder_fd);
    free(reader);
}
