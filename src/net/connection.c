#include "net/connection.h"

#include <netinet/tcp.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "net/dial.h"
#include "net/events.h"
#include "net/outbound.h"
#include "net/screen.h"

enum {
    STALL_MS = 60 * 1000,
    KEEPALIVE_IDLE_S = 60,
};

typedef struct Connection Connection;

typedef struct {
    Connection *connection;
    Flow flow;
    FlowState state;
    struct event *readable, *writable;
} Direction;

struct Connection {
    Broker *broker;
    LIST_ENTRY(Connection) link;
    Attempt attempt;
    int client, far;
    bool is_inbound;

    Outbound *outbound; /* Until `far` is there, this or the next. */
    Dial *dial;

    Direction out; /* From the client. */
    Direction in;
    bool is_screened;
    bool has_spoken;
    Address dialled;
    Screen screen;
    struct event *stall;
};

static void direction_clear(Direction *direction)
{
    event_drop(&direction->readable);
    event_drop(&direction->writable);
    flow_clear(&direction->flow);
}

/* A reset tells each side that what it got may not be all. */
static void end(Connection *connection, bool is_orderly)
{
    outbound_drop(&connection->outbound);
    dial_drop(&connection->dial);
    direction_clear(&connection->out);
    direction_clear(&connection->in);
    event_drop(&connection->stall);
    screen_clear(&connection->screen);
    if (!is_orderly) {
        socket_reset(&connection->client);
        socket_reset(&connection->far);
    }
    close_fd(&connection->client);
    close_fd(&connection->far);
    LIST_REMOVE(connection, link);
    connection->broker->usage.open_connections--;
    free(connection);
}

static bool is_over(const Direction *direction)
{
    return direction->state == FLOW_ENDED || direction->state == FLOW_FAILED;
}

static void set_state(Direction *direction, FlowState state)
{
    /* Passing the end on keeps the other direction open: a half-close. */
    if (state == FLOW_ENDED && shutdown(direction->flow.to, SHUT_WR) < 0)
        state = FLOW_FAILED;
    direction->state = state;
}

static bool is_connected(int fd)
{
    struct tcp_info info = {0};
    socklen_t size = sizeof info;

    return getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 && info.tcpi_state != TCP_CLOSE;
}

/* A peer that has reset may have sent its reason first, such as a 413. So a failed write lets the
 * other direction run dry, but only a failed write does. */
static bool is_lost(const Direction *direction, const Direction *other)
{
    return direction->state == FLOW_FAILED &&
           (is_over(other) || other->state == FLOW_PAUSED || is_connected(direction->flow.to));
}

/* The broker waits only so long for the first bytes, and for the rest of what it holds. */
static bool is_stalling(const Connection *connection)
{
    return connection->is_screened &&
           (!connection->has_spoken || screen_is_holding(&connection->screen));
}

static void await_next(Connection *connection)
{
    Direction *directions[] = {&connection->out, &connection->in};

    for (size_t i = 0; i < ARRAY_LEN(directions); i++) {
        event_set_armed(directions[i]->readable, directions[i]->state == FLOW_WANTS_READ);
        event_set_armed(directions[i]->writable, directions[i]->state == FLOW_WANTS_WRITE);
    }
    if (is_stalling(connection) || is_over(&connection->out) || is_over(&connection->in))
        event_arm_for(connection->stall, STALL_MS);
    else
        event_del(connection->stall);
}

static void move(Connection *connection, Direction *direction)
{
    Direction *out = &connection->out;
    Direction *in = &connection->in;
    bool is_refused = false;

    if (!connection->is_screened) {
        set_state(direction, flow_move(&direction->flow));
    } else {
        if (direction == in)
            set_state(in, screen_move_in(&connection->screen, &in->flow));
        if (direction == out || out->state == FLOW_PAUSED)
            set_state(out, screen_move_out(&connection->screen, &out->flow, &is_refused));
    }
    if (is_refused || is_lost(out, in) || is_lost(in, out) ||
        (out->state == FLOW_PAUSED && is_over(in)))
        end(connection, false);
    else if (is_over(out) && is_over(in))
        end(connection, true);
    else
        await_next(connection);
}

static void on_ready(int fd, short what, void *context)
{
    Direction *direction = context;

    (void)fd, (void)what;
    direction->connection->has_spoken = true;
    move(direction->connection, direction);
}

/* Nobody reads the side that has half-closed, so this is where its loss is noticed. */
static void on_stall(int fd, short what, void *context)
{
    Connection *connection = context;

    (void)fd, (void)what;
    if (is_stalling(connection) ||
        (is_over(&connection->out) && !is_connected(connection->client)) ||
        (is_over(&connection->in) && !is_connected(connection->far)))
        end(connection, false);
    else
        event_arm_for(connection->stall, STALL_MS);
}

/* The client's own choices do not reach across the broker. It has batched its writes already, and
 * it may count on keep-alives to notice a dead peer. */
static int tune(int fd)
{
    const int on = 1;
    const int idle = KEEPALIVE_IDLE_S;

    if (setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) < 0 ||
        setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &idle, sizeof idle) < 0)
        return -1;
    return setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
}

static void direction_start(Connection *connection, Direction *direction, int from, int to)
{
    Broker *broker = connection->broker;
    bool is_from_server = (direction == &connection->out) != connection->is_inbound;

    *direction = (Direction){
        .connection = connection,
        .flow = {.from = from,
                 .to = to,
                 .allowance = connection->is_screened ? 0 : FLOW_UNLIMITED,
                 .counter =
                     is_from_server ? &broker->usage.bytes_sent : &broker->usage.bytes_received,
                 .pipes = &broker->pipes},
        .state = FLOW_WANTS_READ,
        .readable =
            must_have(event_new(broker->loop, from, EV_READ | EV_PERSIST, on_ready, direction)),
        .writable =
            must_have(event_new(broker->loop, to, EV_WRITE | EV_PERSIST, on_ready, direction)),
    };
}

static void start_relaying(Connection *connection, int far)
{
    connection->far = far;
    if (far < 0 || tune(connection->client) < 0 || tune(far) < 0) {
        broker_refuse(connection->broker, take_fd(&connection->client));
        end(connection, false);
        return;
    }
    direction_start(connection, &connection->out, connection->client, far);
    direction_start(connection, &connection->in, far, connection->client);
    connection->stall = must_have(evtimer_new(connection->broker->loop, on_stall, connection));
    await_next(connection);
}

static void on_reached(void *context, const Reached *reached)
{
    Connection *connection = context;

    outbound_drop(&connection->outbound);
    connection->is_screened = true;
    connection->dialled = reached->dialled;
    connection->screen = (Screen){
        .broker = connection->broker,
        .attempt = &connection->attempt,
        .dialled = reached->is_direct ? &connection->dialled : NULL,
        .forwarder = reached->forwarder,
    };
    screen_start(&connection->screen);
    start_relaying(connection, reached->fd);
}

static void on_dialled(void *context, int fd, const Address *address, int failure)
{
    Connection *connection = context;

    (void)address;
    dial_drop(&connection->dial);
    outbound_note_failure(connection->broker, failure);
    if (fd < 0)
        notify_step(connection->broker->notifier, "cannot reach port %u %s: %s",
                    connection->attempt.port,
                    connection->is_inbound ? "in the sandbox" : "of the host", strerror(failure));
    start_relaying(connection, fd);
}

static Connection *admit(Broker *broker, int client, const Attempt *attempt)
{
    Connection *connection;
    char cap[64];

    if (broker->usage.open_connections >= broker->connections_max) {
        text_format(cap, sizeof cap, "%zu connections are open", broker->connections_max);
        deny_over_cap(&broker->denials, attempt, cap);
        broker_refuse(broker, client);
        return NULL;
    }
    connection = xcalloc(1, sizeof *connection);
    *connection = (Connection){.broker = broker, .attempt = *attempt, .client = client, .far = -1};
    LIST_INSERT_HEAD(&broker->connections, connection, link);
    broker->usage.connections++;
    broker->usage.open_connections++;
    return connection;
}

void connection_to_outside(Broker *broker, int client, const Attempt *attempt)
{
    Connection *connection = admit(broker, client, attempt);

    if (!connection)
        return;
    connection->outbound =
        outbound_new(broker, &connection->attempt, client, on_reached, connection);
    outbound_start(connection->outbound);
}

static void dial_loopback(Connection *connection, const Addresses *loopback, int socket_maker)
{
    connection->is_inbound = socket_maker >= 0;
    connection->dial =
        dial_start(connection->broker->loop, &(DialRequest){*loopback, connection->attempt.port,
                                                            socket_maker, on_dialled, connection});
}

void connection_to_host(Broker *broker, int client, const Attempt *attempt,
                        const Addresses *loopback)
{
    Connection *connection = admit(broker, client, attempt);

    if (connection)
        dial_loopback(connection, loopback, -1);
}

void connection_to_sandbox(Broker *broker, int client, const Attempt *attempt, int socket_maker)
{
    Connection *connection = admit(broker, client, attempt);

    if (connection)
        dial_loopback(connection, &(Addresses){{LOOPBACK_V4, LOOPBACK_V6}, 2}, socket_maker);
}

bool connections_are_sending(const Broker *broker)
{
    for (Connection *each = LIST_FIRST(&broker->connections); each; each = LIST_NEXT(each, link))
        if (!is_over(each->is_inbound ? &each->in : &each->out))
            return true;
    return false;
}

void connections_end_all(Broker *broker)
{
    for (Connection *next, *each = LIST_FIRST(&broker->connections); each; each = next) {
        next = LIST_NEXT(each, link);
        end(each, (each->is_inbound ? each->in : each->out).state == FLOW_ENDED);
    }
}
