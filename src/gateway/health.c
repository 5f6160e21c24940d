/* `mcpcage health`: one GET, for images that have no other client. */
#include <netdb.h>
#include <poll.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "gateway/gateway.h"
#include "net/host.h"

enum {
    PATIENCE_MS = 5000,
    HTTP_PORT = 80,
};

typedef struct {
    Host host;
    uint16_t port;
    const char *path;
    uint64_t deadline_ms;
} Probe;

static int parse_url(const char *url, Probe *probe, Error *err)
{
    const char *rest = text_starts_with(url, "http://") ? url + strlen("http://") : url;
    size_t length = strcspn(rest, "/");
    bool is_plain = !strstr(rest, "://");

    for (const char *at = rest; *at; at++)
        is_plain &= *at > ' ' && *at < 0x7f;
    if (!is_plain || !host_parse_authority(rest, length, &probe->host, &probe->port)) {
        error_fill(err, EINVAL, "'%s' is not a URL of plain HTTP", url);
        return error_mend(err, "name the gateway's own port: http://" GATEWAY_DEFAULT_LISTEN);
    }
    probe->port = probe->port ?: HTTP_PORT;
    probe->path = strlen(rest + length) > 1 ? rest + length : "/health";
    return 0;
}

/* These return false and errno. */

static bool await(const Probe *probe, int fd, short events)
{
    uint64_t now = clock_now_ms();
    struct pollfd wanted = {.fd = fd, .events = events};
    int ready = now < probe->deadline_ms ? poll(&wanted, 1, (int)(probe->deadline_ms - now)) : 0;

    if (ready == 0)
        errno = ETIMEDOUT;
    return ready > 0;
}

static bool ask(const Probe *probe, const struct addrinfo *address, char *answer, size_t size)
{
    AUTO_CLOSE int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    AUTO_FREE char *request = xasprintf("GET %s HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n\r\n",
                                        probe->path, host_text(&probe->host, probe->port).text);

    if (fd < 0 ||
        (connect(fd, address->ai_addr, address->ai_addrlen) < 0 && errno != EINPROGRESS) ||
        !await(probe, fd, POLLOUT) || send(fd, request, strlen(request), MSG_NOSIGNAL) < 0)
        return false;
    for (size_t length = 0; length < size;) {
        ssize_t got = await(probe, fd, POLLIN) ? read(fd, answer + length, size - length) : -1;

        if (got == 0)
            errno = ECONNRESET;
        if (got <= 0)
            return false;
        length += (size_t)got;
    }
    return true;
}

int gateway_check_health(const char *url, Error *err)
{
    Probe probe = {.deadline_ms = clock_now_ms() + PATIENCE_MS};
    char answer[sizeof "HTTP/1.1 200"] = "";
    struct addrinfo *addresses = NULL;
    bool has_answer = false;

    if (parse_url(url, &probe, err) < 0)
        return -1;

    AUTO_FREE char *port = xasprintf("%u", probe.port);
    int code = getaddrinfo(probe.host.text, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM},
                           &addresses);

    if (code != 0)
        return error_set(err, EHOSTUNREACH, "cannot find %s: %s", probe.host.text,
                         gai_strerror(code));
    for (const struct addrinfo *each = addresses; each && !has_answer; each = each->ai_next)
        has_answer = ask(&probe, each, answer, sizeof answer - 1);
    if (!has_answer)
        error_fill_errno(err, "no answer from %s", url);
    freeaddrinfo(addresses);
    if (!has_answer)
        return error_mend(err, "start 'mcpcage serve', or name its address: mcpcage health URL");
    if (!text_starts_with(answer, "HTTP/1."))
        return error_set(err, EPROTO, "%s does not speak HTTP", url);
    if (!text_ends_with(answer, " 200"))
        return error_set(err, EPROTO, "%s answered with the status%s", url,
                         answer + strlen("HTTP/1.1"));
    return 0;
}
