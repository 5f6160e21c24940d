/* What the broker reads from the network: DNS, TLS, HTTP, and a proxy's answer. */
#include <resolv.h>

#include "fuzz.h"
#include "net/dns_message.h"
#include "net/transcript.h"
#include "net/tunnel.h"

static const uint8_t *bytes_of(Span input)
{
    return (const uint8_t *)input.text;
}

/* The C library must find in it the question, the records that it counts, and nothing more. */
static void check_reply(const DnsReply *reply, size_t limit)
{
    ns_msg message;
    ns_rr record;

    require(reply->size <= limit && ns_initparse(reply->bytes, (int)reply->size, &message) == 0);
    require(ns_msg_count(message, ns_s_qd) == 1);
    for (int i = 0; i < ns_msg_count(message, ns_s_an); i++)
        require(ns_parserr(&message, ns_s_an, i, &record) == 0);
}

static void check_dns(Span input)
{
    static const uint16_t types[] = {ns_t_srv, ns_t_mx, ns_t_txt};
    static DnsReply reply;
    DnsQuery query = {.question = {0, 0, ns_t_txt, 0, ns_c_in}, .question_size = 5};
    char name[NS_MAXDNAME];
    Host owner;

    if (dns_query_parse(bytes_of(input), input.length, &query)) {
        require(dn_expand(bytes_of(input), bytes_of(input) + input.length,
                          bytes_of(input) + NS_HFIXEDSZ, name, sizeof name) > 0);
        require(!query.name.text[0] || strcasecmp(query.name.text, name) == 0);
        require(!dns_service_owner(&query.name, &owner) ||
                name_is_below(query.name.text, owner.text));
    }
    dns_reply_start(&reply, &query, ns_r_noerror, NS_PACKETSZ);
    for (size_t i = 0; i < ARRAY_LEN(types); i++)
        dns_reply_copy_records(&reply, types[i], bytes_of(input), input.length);
    dns_reply_add_address(&reply, input.length % 2 ? &LOOPBACK_V4 : &LOOPBACK_V6);
    check_reply(&reply, NS_PACKETSZ);
}

/* How the bytes were split must make no difference to what is found in them. */
static void check_stream(Span input)
{
    uint8_t choice = input_take(&input);
    /* A record too short to tell counts as asking for a second hello. */
    const uint8_t answer[TLS_RETRY_SIZE] = {TLS_HANDSHAKE, 3, 3, choice % 2};
    AUTO_FREE char *at_once = transcript(bytes_of(input), input.length, input.length, answer);
    AUTO_FREE char *in_pieces = transcript(bytes_of(input), input.length, choice / 2 + 1, answer);

    require(text_equal(at_once, in_pieces));
}

/* A request does not pass for another protocol by a first line that is longer than we hold. */
static void check_long_line(Span input)
{
    static const uint8_t answer[TLS_RETRY_SIZE];
    size_t start = INSPECT_HOLD_MAX - input_take(&input);
    size_t size = start + input.length;
    AUTO_FREE uint8_t *bytes = memset(xcalloc(size, 1), 'a', start);
    AUTO_FREE char *line = input_text(input_cut(&(Span){input.text, input.length}, '\n'));

    bytes[1] = ' ';
    memcpy(bytes + start, input.text, input.length);

    AUTO_FREE char *found = transcript(bytes, size, size, answer);

    require(!strcasestr(line, "HTTP/") || !text_equal(found, "unreadable"));
}

/* A hello is whole with its last byte and no sooner, whatever follows. */
static void check_hello(Span input)
{
    size_t size = 0;
    size_t again = 0;
    Host name;
    Host same;

    if (tls_hello_parse(bytes_of(input), input.length, &size, &name) != TLS_HELLO_WHOLE)
        return;
    require(size <= input.length);
    require(tls_hello_parse(bytes_of(input), size, &again, &same) == TLS_HELLO_WHOLE);
    require(again == size && text_equal(name.text, same.text));
    require(tls_hello_parse(bytes_of(input), size - 1, &again, &same) == TLS_HELLO_INCOMPLETE);
}

static bool is_framed_alike(const HttpRequest *a, const HttpRequest *b)
{
    return a->is_chunked == b->is_chunked && a->content_length == b->content_length &&
           text_equal(a->host.text, b->host.text);
}

/* A request that was rewritten must still be framed as it was, and go where we aimed it. */
static void check_rewriting(Span head)
{
    HttpRequest before;
    HttpRequest after;

    if (!http_request_parse(head, &before) || before.is_connect)
        return;

    AUTO_FREE char *for_proxy = http_request_for_proxy(&before, "a.test", "");
    AUTO_FREE char *plain = http_request_without_upgrade(&before, head);

    require(http_request_parse((Span){for_proxy, strlen(for_proxy)}, &after));
    require(text_equal(after.target_host.text, "a.test") && is_framed_alike(&before, &after));
    require(http_request_parse((Span){plain, strlen(plain)}, &after));
    require(!after.offers_h2c && !after.offers_upgrade && is_framed_alike(&before, &after));
}

static TunnelState read_tunnel(Span input, size_t piece, size_t *ret_taken)
{
    TunnelReply reply = {0};
    TunnelState state = TUNNEL_WAITING;
    int ends[2];
    Error err;

    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) == 0);
    for (size_t at = 0; at < input.length && state == TUNNEL_WAITING; at += piece) {
        size_t size = input.length - at < piece ? input.length - at : piece;

        require(write(ends[1], input.text + at, size) == (ssize_t)size);
        state = tunnel_read_reply(ends[0], &reply, &err);
    }
    close_fd(&ends[0]);
    close_fd(&ends[1]);
    *ret_taken = reply.size;
    return state;
}

/* What follows a proxy's answer is the far side's, however it arrives. */
static void check_tunnel(Span input)
{
    size_t taken = 0;
    size_t taken_in_pieces = 0;
    TunnelState state = read_tunnel(input, input.length, &taken);

    require(state == read_tunnel(input, input.length / 4 + 1, &taken_in_pieces));
    require(taken == taken_in_pieces);
    require(state != TUNNEL_OPEN || (taken > 7 && memcmp(input.text, "HTTP/1.", 7) == 0));
}

const FuzzPart fuzz_parts[] = {
    {'d', check_dns},
    {'s', check_stream},
    {'l', check_long_line},
    {'t', check_hello},
    {'r', check_rewriting},
    {'p', check_tunnel},
    {0},
};
