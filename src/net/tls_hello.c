#include "net/tls_hello.h"

#include <string.h>

#include "net/reader.h"

enum {
    HELLO_MAX = 32 * 1024,
    HANDSHAKE_HEADER_SIZE = 4,
    RANDOM_SIZE = 32,
    EXTENSION_SERVER_NAME = 0,
    NAME_TYPE_HOST = 0,
};

/* Servers differ on which of two names counts, so a list of more than one is an error. */
static bool parse_server_name(Reader extension, Host *ret)
{
    Reader list = read_counted(&extension, 2);
    bool is_host = read_number(&list, 1) == NAME_TYPE_HOST;
    Reader name = read_counted(&list, 2);

    return is_host && !list.failed && list.size == 0 && extension.size == 0 &&
           host_parse((const char *)name.bytes, name.size, ret);
}

static bool parse_body(Reader body, Host *ret)
{
    Reader extensions;

    *ret = (Host){0};
    read_bytes(&body, 2 + RANDOM_SIZE); /* The version comes first. */
    read_counted(&body, 1);             /* Session */
    read_counted(&body, 2);             /* Cipher suites */
    read_counted(&body, 1);             /* Compression methods */
    if (body.size == 0)
        return !body.failed;
    extensions = read_counted(&body, 2);
    while (extensions.size > 0) {
        uint32_t type = read_number(&extensions, 2);
        Reader extension = read_counted(&extensions, 2);

        if (type == EXTENSION_SERVER_NAME && (ret->text[0] || !parse_server_name(extension, ret)))
            return false;
    }
    return !extensions.failed && body.size == 0;
}

TlsHelloStatus tls_hello_parse(const uint8_t *bytes, size_t size, size_t *ret_size, Host *ret_name)
{
    Reader records = {bytes, size, false};
    uint8_t joined[HELLO_MAX];
    size_t joined_size = 0;

    while (records.size > 0) {
        Reader fragment;
        Reader message;
        Reader body;

        if (read_number(&records, 1) != TLS_HANDSHAKE)
            return TLS_HELLO_BROKEN;
        read_bytes(&records, 2); /* Servers disregard this version. */
        fragment = read_counted(&records, 2);
        if (records.failed)
            break;
        if (fragment.size == 0 || fragment.size > sizeof joined - joined_size)
            return TLS_HELLO_BROKEN;
        memcpy(joined + joined_size, fragment.bytes, fragment.size);
        joined_size += fragment.size;

        message = (Reader){joined, joined_size, false};
        if (read_number(&message, 1) != TLS_CLIENT_HELLO)
            return TLS_HELLO_BROKEN;
        body = read_counted(&message, HANDSHAKE_HEADER_SIZE - 1);
        if (message.failed)
            continue;
        if (message.size > 0 || !parse_body(body, ret_name))
            return TLS_HELLO_BROKEN;
        *ret_size = size - records.size;
        return TLS_HELLO_WHOLE;
    }
    return TLS_HELLO_INCOMPLETE;
}

bool tls_asks_for_retry(const uint8_t bytes[TLS_RETRY_SIZE])
{
    /* A HelloRetryRequest is a ServerHello with this for its random bytes (RFC 8446, 4.1.3). */
    static const uint8_t marker[RANDOM_SIZE] = {
        0xcf, 0x21, 0xad, 0x74, 0xe5, 0x9a, 0x61, 0x11, 0xbe, 0x1d, 0x8c,
        0x02, 0x1e, 0x65, 0xb8, 0x91, 0xc2, 0xa2, 0x11, 0x16, 0x7a, 0xbb,
        0x8c, 0x5e, 0x07, 0x9e, 0x09, 0xe2, 0xc8, 0xa8, 0x33, 0x9c,
    };
    size_t record_size = TLS_HEADER_SIZE + ((size_t)bytes[3] << 8 | bytes[4]);

    return record_size < TLS_RETRY_SIZE ||
           memcmp(bytes + TLS_RETRY_SIZE - RANDOM_SIZE, marker, RANDOM_SIZE) == 0;
}
