#include "mcp/spool.h"

#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "base/cleanup.h"

enum {
    PIECE_SIZE = 64 << 10
};

void buffer_add(struct evbuffer *buffer, const void *bytes, size_t size)
{
    if (size > 0 && evbuffer_add(buffer, bytes, size) < 0)
        out_of_memory();
}

static Steward *file_giver;

static int open_unnamed_file(void *context, void *data, int *fd, Error *err)
{
    /* /tmp comes last because it is often kept in memory. */
    const char *const folders[] = {getenv("TMPDIR"), "/var/tmp", "/tmp"};

    (void)context, (void)data;
    close_fd(fd);
    for (size_t i = 0; *fd < 0 && i < ARRAY_LEN(folders); i++) {
        if (folders[i])
            *fd = open(folders[i], O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    }
    return *fd < 0 ? error_errno(err, "cannot make a temporary file") : 0;
}

static const Errand OPEN_FILE = {open_unnamed_file, 0};

void spool_enlist(Steward *steward)
{
    file_giver = steward;
    if (steward)
        steward_enlist(steward, &OPEN_FILE, NULL);
}

static bool move_memory_to_file(Spool *spool)
{
    if (spool->file_end + spool->memory_size > SPOOL_FILE_MAX)
        return false;
    if (spool->fd < 0)
        (void)steward_ask(file_giver, &OPEN_FILE, NULL, NULL, &spool->fd, &(Error){0});
    if (spool->fd < 0 || pwrite(spool->fd, spool->memory, spool->memory_size,
                                (off_t)spool->file_end) != (ssize_t)spool->memory_size)
        return false;
    spool->file_end += spool->memory_size;
    spool->memory_size = 0;
    return true;
}

size_t spool_size(const Spool *spool)
{
    return spool->file_end - spool->file_start + spool->memory_size;
}

bool spool_add(Spool *spool, const char *bytes, size_t size)
{
    if (size == 0)
        return true;
    if (spool->memory_size + size > spool->memory_room) {
        spool->memory_room = 2 * (spool->memory_size + size);
        spool->memory = must_have(realloc(spool->memory, spool->memory_room));
    }
    memcpy(spool->memory + spool->memory_size, bytes, size);
    spool->memory_size += size;
    return spool->memory_size <= SPOOL_MEMORY_MAX || move_memory_to_file(spool);
}

void spool_truncate(Spool *spool, size_t size)
{
    size_t in_file = spool->file_end - spool->file_start;

    if (size == 0) {
        close_fd(&spool->fd);
        free(spool->memory);
        *spool = SPOOL_EMPTY;
    } else if (size < in_file) {
        spool->file_end = spool->file_start + size;
        spool->memory_size = 0;
    } else {
        spool->memory_size = size - in_file;
    }
}

bool spool_move_some(Spool *spool, struct evbuffer *out)
{
    size_t in_file = spool->file_end - spool->file_start;

    if (in_file == 0) {
        buffer_add(out, spool->memory, spool->memory_size);
        spool_truncate(spool, 0);
        return true;
    }

    size_t wanted = in_file < PIECE_SIZE ? in_file : PIECE_SIZE;
    struct evbuffer_iovec room;

    if (evbuffer_reserve_space(out, (ssize_t)wanted, &room, 1) != 1)
        out_of_memory();

    ssize_t got = pread(spool->fd, room.iov_base, wanted, (off_t)spool->file_start);

    room.iov_len = got > 0 ? (size_t)got : 0;
    if (evbuffer_commit_space(out, &room, 1) < 0)
        out_of_memory();
    spool->file_start += room.iov_len;
    if (got <= 0 || spool_size(spool) == 0)
        spool_truncate(spool, 0);
    return got > 0;
}
