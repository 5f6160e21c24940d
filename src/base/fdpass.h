/* Messages with descriptors attached, over a unix socket that keeps message boundaries. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

enum {
    FDPASS_MAX = 16
};

typedef struct {
    int fds[FDPASS_MAX]; /* The receiver owns them. They close on exec. */
    size_t count;
    pid_t sender; /* As the receiver numbers it; 0 unless the socket has SO_PASSCRED. */
} Attachments;

/* Returns 0, or -1 and errno. Never raises SIGPIPE. */
int fdpass_send(int socket, const void *bytes, size_t size, const int *fds, size_t count);

/* Returns the message's size, 0 at the end, or -1 and errno. The message is lost with EMSGSIZE,
 * where it did not fit, and with EMFILE, where its descriptors did not. */
ssize_t fdpass_receive(int socket, void *bytes, size_t size, Attachments *ret);

void attachments_close(Attachments *attachments);
