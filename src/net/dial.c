#include "net/dial.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "net/events.h"
#include "net/socket_maker.h"

enum {
    STAGGER_MS = 250,
    TIMEOUT_MS = 20 * 1000,
    /* The cap on connections leaves descriptors for no more, and without any the supervisor could
     * not watch the server. */
    AT_ONCE_MAX = 2,
};

typedef struct {
    Dial *dial;
    int fd;
    struct event *writable;
} Try;

struct Dial {
    DialRequest request;
    struct event_base *loop;
    struct event *timer;
    Try tries[ADDRESSES_MAX];
    size_t started, running;
    uint64_t deadline_ms;
    int failure;
};

static Addresses alternate_families(const Addresses *best_first)
{
    Addresses families[2] = {0};
    Addresses mixed = {0};

    for (size_t i = 0; i < best_first->count; i++) {
        const Address *address = &best_first->items[i];

        addresses_add(&families[address_is_ipv4(address) != address_is_ipv4(best_first->items)],
                      address);
    }
    for (size_t i = 0; i < best_first->count; i++)
        for (size_t f = 0; f < ARRAY_LEN(families); f++)
            if (i < families[f].count)
                addresses_add(&mixed, &families[f].items[i]);
    return mixed;
}

static void end_try(Try *try)
{
    if (!try->writable)
        return;
    event_drop(&try->writable);
    close_fd(&try->fd);
    try->dial->running--;
}

/* "Refused" says more than the "unreachable" of a family that this host lacks. */
static void note_failure(Dial *dial, int failure)
{
    if (dial->failure != ECONNREFUSED)
        dial->failure = failure;
}

static int start_connecting(const DialRequest *request, const Address *address)
{
    int family = address_family(address);
    AUTO_CLOSE int fd = request->socket_maker >= 0
                            ? socket_maker_request(request->socket_maker, family)
                            : socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    SocketAddress target;
    socklen_t size = endpoint_to_socket(&(Endpoint){*address, request->port}, &target);

    if (fd < 0 || (connect(fd, &target.any, size) < 0 && errno != EINPROGRESS))
        return -1;
    return take_fd(&fd);
}

static void on_writable(int fd, short what, void *context);

/* Ends the newest attempt of the newcomer's family, or else the newest of all. So a family that
 * leads nowhere cannot crowd out the other. */
static void make_room(Dial *dial, const Address *newcomer)
{
    const Address *addresses = dial->request.addresses.items;
    int family = address_family(newcomer);

    for (size_t i = dial->started; dial->running >= AT_ONCE_MAX && i-- > 0;)
        if (address_family(&addresses[i]) == family)
            end_try(&dial->tries[i]);
    for (size_t i = dial->started; dial->running >= AT_ONCE_MAX && i-- > 0;)
        end_try(&dial->tries[i]);
}

static void start_next(Dial *dial)
{
    const Addresses *addresses = &dial->request.addresses;
    uint64_t now = clock_now_ms();
    int fd = -1;

    while (fd < 0 && dial->started < addresses->count) {
        const Address *address = &addresses->items[dial->started];
        Try *try = &dial->tries[dial->started++];

        fd = start_connecting(&dial->request, address);
        if (fd < 0) {
            note_failure(dial, errno);
            continue;
        }
        make_room(dial, address);
        *try = (Try){dial, fd, must_have(event_new(dial->loop, fd, EV_WRITE, on_writable, try))};
        event_arm(try->writable);
        dial->running++;
    }
    if (dial->running == 0 || now >= dial->deadline_ms)
        event_arm_for(dial->timer, 0);
    else
        event_arm_for(dial->timer,
                      dial->started < addresses->count ? STAGGER_MS : dial->deadline_ms - now);
}

static void finish(Dial *dial, int fd, Address address, int failure)
{
    event_del(dial->timer);
    for (size_t i = 0; i < dial->started; i++)
        end_try(&dial->tries[i]);
    dial->request.on_done(dial->request.context, fd, &address, failure);
}

static void on_writable(int fd, short what, void *context)
{
    Try *try = context;
    Dial *dial = try->dial;
    int failure = 0;
    socklen_t size = sizeof failure;

    (void)what;
    if (getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &size) < 0)
        failure = errno;
    if (failure == 0) {
        finish(dial, take_fd(&try->fd), dial->request.addresses.items[try - dial->tries], 0);
        return;
    }
    note_failure(dial, failure);
    end_try(try);
    start_next(dial);
}

static void on_timer(int fd, short what, void *context)
{
    Dial *dial = context;

    (void)fd, (void)what;
    if (dial->running == 0)
        finish(dial, -1, in6addr_any, dial->failure);
    else if (clock_now_ms() >= dial->deadline_ms)
        finish(dial, -1, in6addr_any, ETIMEDOUT);
    else
        start_next(dial);
}

Dial *dial_start(struct event_base *loop, const DialRequest *request)
{
    Dial *dial = xcalloc(1, sizeof *dial);

    dial->request = *request;
    dial->request.addresses = alternate_families(&request->addresses);
    dial->loop = loop;
    dial->timer = must_have(evtimer_new(loop, on_timer, dial));
    dial->deadline_ms = clock_now_ms() + TIMEOUT_MS;
    dial->failure = EHOSTUNREACH;
    start_next(dial);
    return dial;
}

void dial_drop(Dial **dial)
{
    if (!*dial)
        return;
    for (size_t i = 0; i < (*dial)->started; i++)
        end_try(&(*dial)->tries[i]);
    event_free((*dial)->timer);
    free(*dial);
    *dial = NULL;
}
