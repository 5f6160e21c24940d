#include "net/tunnel.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "net/events.h"

int tunnel_request(int fd, const Proxy *proxy, const Host *host, uint16_t port, Error *err)
{
    HostText target = host_text(host, port);
    AUTO_FREE char *request = xasprintf("CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", target.text,
                                        target.text, proxy->credentials);

    /* A new socket's buffer has room for all of it. */
    if (send(fd, request, strlen(request), MSG_NOSIGNAL) != (ssize_t)strlen(request))
        return error_errno(err, "cannot write to it");
    return 0;
}

static bool ends_with_empty_line(const char *text, size_t size)
{
    return (size >= 2 && memcmp(text + size - 2, "\n\n", 2) == 0) ||
           (size >= 3 && memcmp(text + size - 3, "\n\r\n", 3) == 0);
}

/* Only the number is quoted: the rest could echo the credentials. */
static TunnelState judge_status(const char *text, Error *err)
{
    long status =
        text_starts_with(text, "HTTP/1.") ? strtol(text + strlen("HTTP/1.1"), NULL, 10) : 0;

    if (status >= 200 && status <= 299)
        return TUNNEL_OPEN;
    if (status == 407)
        error_fill(err, EACCES, "it answered 407, so it wants other credentials");
    else if (status > 0)
        error_fill(err, EACCES, "it answered %ld", status);
    else
        error_fill(err, EPROTO, "its answer is not HTTP");
    return TUNNEL_FAILED;
}

TunnelState tunnel_read_reply(int fd, TunnelReply *reply, Error *err)
{
    char *end = reply->text + reply->size;
    size_t room = sizeof reply->text - 1 - reply->size;
    ssize_t got = room > 0 ? recv(fd, end, room, MSG_PEEK) : 0;
    ssize_t taken = 0;

    if (got < 0 && would_block())
        return TUNNEL_WAITING;
    while (taken < got && !ends_with_empty_line(reply->text, reply->size + (size_t)taken))
        taken++;
    if (got <= 0 || recv(fd, end, (size_t)taken, 0) != taken) {
        error_fill(err, EPROTO, "it gave no whole answer");
        return TUNNEL_FAILED;
    }
    reply->size += (size_t)taken;
    if (!ends_with_empty_line(reply->text, reply->size))
        return TUNNEL_WAITING;
    reply->text[reply->size] = '\0'; /* What was peeked beyond it is the far side's. */
    return judge_status(reply->text, err);
}
