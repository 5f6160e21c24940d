#include "gateway/doors.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "policy/quantity.h"

static int parse(const char *text, Addresses *addresses, uint16_t *ret_port, Error *err)
{
    static const Address any_v4 = IPV4(0, 0, 0, 0);
    const char *colon = strrchr(text, ':');
    uint64_t port = 0;
    uint16_t no_port = 0;
    Host host = {0};

    if (!colon || integer_parse(colon + 1, 0, UINT16_MAX, &port, err) < 0 ||
        (colon > text && (!host_parse_authority(text, (size_t)(colon - text), &host, &no_port) ||
                          no_port || !(host.is_address || text_equal(host.text, "localhost"))))) {
        error_fill(err, EINVAL, "--listen: '%s' is not an address and a port", text);
        return error_mend(err, "write 127.0.0.1:3100, [::1]:3100, or :3100 for all addresses");
    }
    addresses_add(addresses, host.is_address ? &host.address
                             : colon > text  ? &LOOPBACK_V4
                                             : &any_v4);
    if (!host.is_address)
        addresses_add(addresses, colon > text ? &LOOPBACK_V6 : &in6addr_any);
    *ret_port = (uint16_t)port;
    return 0;
}

int doors_check_address(const char *address, Error *err)
{
    uint16_t port;

    return parse(address, &(Addresses){0}, &port, err);
}

static int cannot_listen(const Endpoint *endpoint, Error *err)
{
    const Host host = host_from_address(&endpoint->address);

    error_fill_errno(err, "cannot listen on %s", host_text(&host, endpoint->port).text);
    return error_mend(err, "choose another address or port with --listen");
}

int doors_open(const char *address, struct event_base *loop, AcceptFunction *on_accept,
               void *context, Doors *doors, Error *err)
{
    Addresses addresses = {0};
    uint16_t port = 0;

    if (parse(address, &addresses, &port, err) < 0)
        return -1;
    for (size_t i = 0; i < addresses.count && i < ARRAY_LEN(doors->listeners); i++) {
        const Endpoint endpoint = {addresses.items[i], port};
        AUTO_CLOSE int fd = listener_socket(&endpoint, SOCK_STREAM);
        SocketAddress bound = {0};
        socklen_t size = sizeof bound;

        if (fd < 0 && i > 0 && lacks_ipv6(&endpoint))
            continue;
        if (fd < 0 || getsockname(fd, &bound.any, &size) < 0)
            return cannot_listen(&endpoint, err);
        port = endpoint_from_socket(&bound.any).port;
        doors->listeners[i] = listener_new(loop, take_fd(&fd), on_accept, context);
    }

    const Host first = host_from_address(&addresses.items[0]);

    doors->is_loopback = address_is_loopback(&first.address);
    doors->where = host_text(&first, port);
    return 0;
}

void doors_close(Doors *doors)
{
    for (size_t i = 0; i < ARRAY_LEN(doors->listeners); i++)
        listener_free(TAKE_PTR(doors->listeners[i]));
}
