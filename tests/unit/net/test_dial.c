#include "unit.h"

#include <event2/event.h>
#include <fcntl.h>

#include "base/cleanup.h"
#include "net/dial.h"
#include "net/listener.h"

enum {
    SILENT_COUNT = 3,
    FDS_MAX = 256,
};

static size_t open_fds(void)
{
    size_t count = 0;

    for (int fd = 0; fd < FDS_MAX; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

/* Once its backlog is full, a listener leaves further connections unanswered. */
static int listen_at(Endpoint *endpoint, bool is_silent)
{
    int fd = listener_socket(endpoint, SOCK_STREAM);
    SocketAddress bound = {0};
    socklen_t size = sizeof bound;

    assert_int_equal(getsockname(fd, &bound.any, &size), 0);
    *endpoint = endpoint_from_socket(&bound.any);
    if (!is_silent)
        return fd;
    assert_int_equal(listen(fd, 0), 0);
    assert_int_equal(connect(socket(AF_INET, SOCK_STREAM, 0), &bound.any, size), 0);
    return fd;
}

static void on_done(void *context, int fd, const Address *address, int failure)
{
    assert_int_equal(failure, 0);
    close_fd(&fd);
    *(Address *)context = *address;
}

/* The cap on connections counts on this to leave the supervisor descriptors of its own. */
static void silent_addresses_hold_two_sockets_at_most(void **state)
{
    struct event_base *loop = event_base_new();
    Address reached = {0};
    DialRequest request = {.socket_maker = -1, .on_done = on_done, .context = &reached};

    (void)state;
    for (int i = 0; i <= SILENT_COUNT; i++) {
        Endpoint endpoint = {IPV4(127, 0, 0, 11 + i), request.port};

        listen_at(&endpoint, i < SILENT_COUNT);
        request.port = endpoint.port;
        addresses_add(&request.addresses, &endpoint.address);
    }

    size_t before = open_fds();
    Dial *dial = dial_start(loop, &request);

    while (address_is_unspecified(&reached)) {
        assert_in_range(open_fds() - before, 1, 2);
        assert_int_equal(event_base_loop(loop, EVLOOP_ONCE), 0);
    }
    assert_true(address_equal(&reached, &request.addresses.items[SILENT_COUNT]));
    dial_drop(&dial);
    event_base_free(loop);
}

static void a_slow_first_address_outlasts_closed_and_silent_ones(void **state)
{
    struct event_base *loop = event_base_new();
    Endpoint slow = {IPV4(127, 0, 0, 21), 0};
    int listener = listen_at(&slow, true);
    Address reached = {0};
    DialRequest request = {
        .socket_maker = -1, .port = slow.port, .on_done = on_done, .context = &reached};

    (void)state;
    addresses_add(&request.addresses, &slow.address);
    for (int i = 1; i <= 4; i++) {
        Endpoint other = {IPV4(127, 0, 0, 21 + i), slow.port};

        if (i > 2)
            listen_at(&other, true);
        addresses_add(&request.addresses, &other.address);
    }

    Dial *dial = dial_start(loop, &request);

    /* Makes room for the SYN that the kernel repeats after a second. */
    assert_true(accept4(listener, NULL, NULL, SOCK_CLOEXEC) >= 0);
    while (address_is_unspecified(&reached))
        assert_int_equal(event_base_loop(loop, EVLOOP_ONCE), 0);
    assert_true(address_equal(&reached, &slow.address));
    dial_drop(&dial);
    event_base_free(loop);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(silent_addresses_hold_two_sockets_at_most),
        cmocka_unit_test(a_slow_first_address_outlasts_closed_and_silent_ones),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
