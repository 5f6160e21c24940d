#include "net/dns_server.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "net/dns_answer.h"
#include "net/events.h"
#include "net/listener.h"

enum {
    QUERY_MAX = 1024,
    LENGTH_SIZE = 2, /* What precedes each message on a stream. */
    STREAMS_MAX = 32,
    STREAM_IDLE_MS = 10 * 1000,
};

/* One query over UDP, or a TCP connection, which is served one query at a time. */
typedef struct Client {
    DnsExchange exchange;
    DnsServer *server;
    LIST_ENTRY(Client) link;

    struct sockaddr_in sender;

    int stream;
    struct event *readable;
    uint8_t received[LENGTH_SIZE + QUERY_MAX];
    size_t received_size;
} Client;

struct DnsServer {
    DnsAnswerer answerer;
    int datagrams;
    struct event *readable;
    Listener *listener;
    LIST_HEAD(, Client) clients;
    size_t stream_count;
};

static Client *client_new(DnsServer *server)
{
    Client *client = xcalloc(1, sizeof *client);

    client->server = server;
    client->stream = -1;
    LIST_INSERT_HEAD(&server->clients, client, link);
    return client;
}

static void client_free(Client *client)
{
    dns_answer_cancel(&client->exchange);
    LIST_REMOVE(client, link);
    if (client->stream >= 0)
        client->server->stream_count--;
    event_drop(&client->readable);
    close_fd(&client->stream);
    free(client);
}

static void send_datagram(DnsExchange *exchange, const DnsReply *reply)
{
    Client *client = (Client *)exchange;

    /* A reply that is lost is asked for again. */
    (void)sendto(client->server->datagrams, reply->bytes, reply->size, 0,
                 (struct sockaddr *)&client->sender, sizeof client->sender);
    client_free(client);
}

static void on_datagram(int fd, short what, void *context)
{
    DnsServer *server = context;
    Client *client = client_new(server);
    socklen_t sender_size = sizeof client->sender;
    ssize_t got = recvfrom(fd, client->received, sizeof client->received, 0,
                           (struct sockaddr *)&client->sender, &sender_size);

    (void)what;
    client->exchange.reply_limit = NS_PACKETSZ;
    client->exchange.on_reply = send_datagram;
    if (got >= 0 && dns_query_parse(client->received, (size_t)got, &client->exchange.query))
        dns_answer(&server->answerer, &client->exchange);
    else
        client_free(client);
}

/* A reply fits the socket's buffer, unless the client has long stopped reading. */
static void send_on_stream(DnsExchange *exchange, const DnsReply *reply)
{
    Client *client = (Client *)exchange;
    uint16_t length = htons((uint16_t)reply->size);
    struct iovec parts[] = {{&length, LENGTH_SIZE}, {(void *)reply->bytes, reply->size}};
    const struct msghdr message = {.msg_iov = parts, .msg_iovlen = ARRAY_LEN(parts)};

    if (sendmsg(client->stream, &message, MSG_NOSIGNAL) == (ssize_t)(LENGTH_SIZE + reply->size))
        event_arm_for(client->readable, STREAM_IDLE_MS);
    else
        client_free(client);
}

static size_t size_wanted(const Client *client)
{
    if (client->received_size < LENGTH_SIZE)
        return LENGTH_SIZE;
    return LENGTH_SIZE + ((size_t)client->received[0] << 8 | client->received[1]);
}

static void on_stream(int fd, short what, void *context)
{
    Client *client = context;
    ssize_t got = 0;
    size_t size;

    if (!(what & EV_TIMEOUT) && size_wanted(client) <= sizeof client->received)
        got = recv(fd, client->received + client->received_size,
                   size_wanted(client) - client->received_size, 0);
    if (got == 0 || (got < 0 && !would_block())) {
        client_free(client);
        return;
    }
    client->received_size += got > 0 ? (size_t)got : 0;
    if (client->received_size < size_wanted(client)) {
        event_arm_for(client->readable, STREAM_IDLE_MS);
        return;
    }
    size = client->received_size - LENGTH_SIZE;
    client->received_size = 0;
    if (dns_query_parse(client->received + LENGTH_SIZE, size, &client->exchange.query))
        dns_answer(&client->server->answerer, &client->exchange);
    else
        client_free(client);
}

static void on_accept(void *context, int fd)
{
    DnsServer *server = context;
    Client *client;

    if (server->stream_count >= STREAMS_MAX) {
        socket_reset(&fd);
        return;
    }
    server->stream_count++;
    client = client_new(server);
    client->exchange.reply_limit = DNS_REPLY_MAX;
    client->exchange.on_reply = send_on_stream;
    client->stream = fd;
    client->readable =
        must_have(event_new(server->answerer.broker->loop, fd, EV_READ, on_stream, client));
    event_arm_for(client->readable, STREAM_IDLE_MS);
}

DnsServer *dns_server_new(Broker *broker)
{
    DnsServer *server = xcalloc(1, sizeof *server);

    server->answerer.broker = broker;
    server->datagrams = -1;
    return server;
}

void dns_server_serve_datagrams(DnsServer *server, int fd)
{
    server->datagrams = fd;
    server->readable = must_have(
        event_new(server->answerer.broker->loop, fd, EV_READ | EV_PERSIST, on_datagram, server));
    event_arm(server->readable);
}

void dns_server_serve_streams(DnsServer *server, int fd)
{
    server->listener = listener_new(server->answerer.broker->loop, fd, on_accept, server);
}

void dns_server_free(DnsServer *server)
{
    if (!server)
        return;
    for (Client *next, *client = LIST_FIRST(&server->clients); client; client = next) {
        next = LIST_NEXT(client, link);
        client_free(client);
    }
    listener_free(server->listener);
    event_drop(&server->readable);
    close_fd(&server->datagrams);
    strlist_clear(&server->answerer.services);
    free(server);
}
