#include "base/fdpass.h"

#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>

#include "base/cleanup.h"

typedef union {
    struct cmsghdr align;
    char bytes[CMSG_SPACE(FDPASS_MAX * sizeof(int)) + CMSG_SPACE(sizeof(struct ucred))];
} Control;

int fdpass_send(int socket, const void *bytes, size_t size, const int *fds, size_t count)
{
    Control control = {.bytes = {0}};
    struct iovec data = {.iov_base = (void *)bytes, .iov_len = size};
    struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1};

    if (count > FDPASS_MAX) {
        errno = EINVAL;
        return -1;
    }
    if (count) {
        message.msg_control = control.bytes;
        message.msg_controllen = CMSG_SPACE(count * sizeof(int));
        control.align.cmsg_level = SOL_SOCKET;
        control.align.cmsg_type = SCM_RIGHTS;
        control.align.cmsg_len = CMSG_LEN(count * sizeof(int));
        memcpy(control.bytes + CMSG_LEN(0), fds, count * sizeof(int));
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) < 0 ? -1 : 0;
}

static void collect(const struct cmsghdr *part, Attachments *attachments)
{
    if (part->cmsg_type == SCM_CREDENTIALS) {
        struct ucred sender;

        memcpy(&sender, CMSG_DATA(part), sizeof sender);
        attachments->sender = sender.pid;
    }
    if (part->cmsg_type != SCM_RIGHTS)
        return;
    for (size_t at = 0; CMSG_LEN(at + sizeof(int)) <= part->cmsg_len; at += sizeof(int)) {
        int fd = -1;

        memcpy(&fd, CMSG_DATA(part) + at, sizeof fd);
        if (attachments->count < FDPASS_MAX)
            attachments->fds[attachments->count++] = fd;
        else
            close_fd(&fd);
    }
}

ssize_t fdpass_receive(int socket, void *bytes, size_t size, Attachments *ret)
{
    Control control;
    Attachments attachments = {0};
    struct iovec data = {.iov_base = bytes, .iov_len = size};
    struct msghdr message = {
        .msg_iov = &data,
        .msg_iovlen = 1,
        .msg_control = control.bytes,
        .msg_controllen = sizeof control.bytes,
    };
    ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));

    if (got < 0)
        return -1;
    for (struct cmsghdr *part = CMSG_FIRSTHDR(&message); part; part = CMSG_NXTHDR(&message, part))
        if (part->cmsg_level == SOL_SOCKET)
            collect(part, &attachments);
    if (message.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) {
        /* The kernel drops the descriptors that it has no numbers for, and gives no reason. */
        bool had_room = !(message.msg_flags & MSG_TRUNC) && attachments.count < FDPASS_MAX;

        attachments_close(&attachments);
        errno = had_room ? EMFILE : EMSGSIZE;
        return -1;
    }
    *ret = attachments;
    return got;
}

void attachments_close(Attachments *attachments)
{
    while (attachments->count)
        close_fd(&attachments->fds[--attachments->count]);
}
