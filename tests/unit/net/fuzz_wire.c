/* A libFuzzer target for what reads DNS, TLS and HTTP bytes. From the top folder:
 *
 *   clang -g -O1 -D_GNU_SOURCE -Isrc -fsanitize=fuzzer,address,undefined -o build/fuzz_wire \
 *       tests/unit/net/fuzz_wire.c src/base/{alloc,strlist,text}.c \
 *       src/net/{address,dns_message,host,http_request,inspect,tls_hello}.c
 *   build/fuzz_wire -dict=tests/unit/net/fuzz_wire.dict -max_len=600 -max_total_time=60 */
#include "base/cleanup.h"
#include "base/text.h"
#include "net/dns_message.h"
#include "transcript.h"

int fuzz_one(const uint8_t *data, size_t size) __asm__("LLVMFuzzerTestOneInput");

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void fuzz_dns(const uint8_t *data, size_t size)
{
    static const uint16_t types[] = {ns_t_srv, ns_t_mx, ns_t_txt};
    DnsQuery query = {0};
    DnsReply reply;
    Host owner;

    if (dns_query_parse(data, size, &query))
        dns_service_owner(&query.name, &owner);
    dns_reply_start(&reply, &query, ns_r_noerror, NS_PACKETSZ);
    for (size_t i = 0; i < ARRAY_LEN(types); i++)
        dns_reply_copy_records(&reply, types[i], data, size);
    require(reply.size <= NS_PACKETSZ);
}

/* How the bytes were split must make no difference to what is found in them. */
static void fuzz_inspector(const uint8_t *data, size_t size)
{
    const uint8_t answer[TLS_RETRY_SIZE] = {TLS_HANDSHAKE, 3, 3, size % 2};
    AUTO_FREE char *at_once = transcript(data, size, size, answer);
    AUTO_FREE char *byte_by_byte = transcript(data, size, 1, answer);

    require(text_equal(at_once, byte_by_byte));
}

/* A request that was rewritten must still be framed as it was. */
static void fuzz_rewriting(const uint8_t *data, size_t size)
{
    Span head = {(const char *)data, size};
    HttpRequest before;
    HttpRequest after;

    if (!http_request_parse(head, &before) || before.is_connect)
        return;

    AUTO_FREE char *for_proxy = http_request_for_proxy(&before, "a.test", "");
    AUTO_FREE char *plain = http_request_without_upgrade(&before, head);

    require(http_request_parse((Span){for_proxy, strlen(for_proxy)}, &after));
    require(text_equal(after.target_host.text, "a.test") && after.is_chunked == before.is_chunked &&
            after.content_length == before.content_length);
    require(http_request_parse((Span){plain, strlen(plain)}, &after) && !after.offers_h2c);
}

int fuzz_one(const uint8_t *data, size_t size)
{
    fuzz_dns(data, size);
    fuzz_inspector(data, size);
    fuzz_rewriting(data, size);
    return 0;
}
