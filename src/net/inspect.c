#include "net/inspect.h"

#include <ctype.h>
#include <string.h>

#include "base/cleanup.h"

typedef enum {
    LOOKS_OTHER,
    LOOKS_POSSIBLE, /* Too early to say, and the client may be waiting for an answer. */
    LOOKS_LIKELY,   /* Too early to say, but more is sure to come. */
    LOOKS_CERTAIN,
} Likeness;

static const char http_version[] = "HTTP/";
static const char http2_preface[] = "PRI * HTTP/2";

static Finding finding(FindingKind kind, uint64_t size)
{
    return (Finding){.kind = kind, .size = size};
}

static Finding broken(const char *protocol)
{
    return (Finding){.kind = FINDING_BROKEN, .protocol = protocol};
}

static Finding incomplete(size_t size, const char *protocol)
{
    return size < INSPECT_HOLD_MAX ? finding(FINDING_INCOMPLETE, 0) : broken(protocol);
}

static Finding stop_reading(Inspector *inspector)
{
    inspector->state = INSPECT_DONE;
    return finding(FINDING_UNREADABLE, 0);
}

static Finding any_site(Inspector *inspector, const char *protocol)
{
    inspector->state = INSPECT_DONE;
    return (Finding){.kind = FINDING_ANY_SITE, .protocol = protocol};
}

static bool starts_with(const uint8_t *bytes, size_t size, const char *prefix)
{
    return size >= strlen(prefix) && memcmp(bytes, prefix, strlen(prefix)) == 0;
}

/* Some servers disregard a record's version, and some skip alerts and empty records before the
 * hello. All of those count as TLS here, or they would carry a hello past unread. */
static Likeness looks_like_tls(const uint8_t *bytes, size_t size)
{
    if (bytes[0] < TLS_CHANGE_CIPHER_SPEC || bytes[0] > TLS_APPLICATION_DATA)
        return LOOKS_OTHER;
    if (size > 1 && bytes[1] == 3)
        return LOOKS_CERTAIN;
    if (size <= TLS_HEADER_SIZE)
        return size == 1 && bytes[0] == TLS_HANDSHAKE ? LOOKS_LIKELY : LOOKS_POSSIBLE;
    if (bytes[0] == TLS_HANDSHAKE && bytes[TLS_HEADER_SIZE] == TLS_CLIENT_HELLO)
        return LOOKS_CERTAIN;
    return bytes[0] == TLS_ALERT && bytes[3] == 0 && bytes[4] == 2 && bytes[5] == 1 ? LOOKS_CERTAIN
                                                                                    : LOOKS_OTHER;
}

enum {
    POSTGRES_REQUEST_SIZE = 8
};

/* SSLRequest and GSSENCRequest, which differ in their last byte. */
static Likeness looks_like_postgres(const uint8_t *bytes, size_t size)
{
    static const uint8_t start[POSTGRES_REQUEST_SIZE - 1] = {0, 0, 0, 8, 0x04, 0xd2, 0x16};

    if (memcmp(bytes, start, size < sizeof start ? size : sizeof start) != 0)
        return LOOKS_OTHER;
    return size > sizeof start ? LOOKS_CERTAIN : LOOKS_POSSIBLE;
}

/* With all that Python's servers split a request line at. */
static bool is_space(uint8_t c)
{
    return (c >= '\t' && c <= '\r') || (c >= 0x1c && c <= ' ') || c == 0x85 || c == 0xa0;
}

static size_t count_spaces(const uint8_t *bytes, size_t size)
{
    size_t count = 0;

    while (count < size && is_space(bytes[count]))
        count++;
    return count;
}

/* Scans to the end of the line for "HTTP/". `matched` carries a partial match between calls. */
static Likeness line_has_version(const uint8_t *bytes, size_t size, size_t *matched)
{
    for (size_t i = 0; i < size; i++) {
        int c = toupper(bytes[i]);

        if (c == '\n')
            return LOOKS_OTHER;
        *matched = c == http_version[*matched] ? *matched + 1 : c == http_version[0];
        if (*matched == strlen(http_version))
            return LOOKS_CERTAIN;
    }
    return LOOKS_POSSIBLE;
}

static bool starts_with_common_method(const uint8_t *bytes, size_t size)
{
    static const char *const methods[] = {"GET /",    "HEAD /",  "POST /",    "PUT /",
                                          "DELETE /", "PATCH /", "OPTIONS /", "GET http"};

    for (size_t i = 0; i < ARRAY_LEN(methods); i++)
        if (starts_with(bytes, size, methods[i]))
            return true;
    return false;
}

/* A method and a target. Some servers take such a line for HTTP, with no version or with RTSP's,
 * and go on to read a Host header. */
static bool starts_like_a_request(const uint8_t *bytes, size_t size)
{
    size_t start = count_spaces(bytes, size);
    size_t at = start;
    size_t gap;

    while (at < size && (isupper(bytes[at]) || bytes[at] == '-' || bytes[at] == '_'))
        at++;
    gap = count_spaces(bytes + at, size - at);
    if (at == start || gap == 0 || at + gap == size || memchr(bytes + at, '\n', gap))
        return false;
    at += gap;
    if (bytes[at] == '/' || bytes[at] == '*')
        return true;
    while (at < size && http_is_token_character(bytes[at]))
        at++;
    return starts_with(bytes + at, size - at, "://");
}

/* As lenient as the most lenient server: a word, a space, and "HTTP/" later in the line. */
static Likeness looks_like_http(const uint8_t *bytes, size_t size)
{
    size_t at = count_spaces(bytes, size);
    size_t matched = 0;
    Likeness likeness;

    while (at < size && http_is_token_character(bytes[at]))
        at++;
    if (at < size && !is_space(bytes[at]))
        return LOOKS_OTHER;
    likeness = line_has_version(bytes + at, size - at, &matched);
    if (likeness == LOOKS_POSSIBLE && starts_with_common_method(bytes, size))
        return LOOKS_LIKELY;
    return likeness;
}

/* A first line too long to hold passes as another protocol's, unless it turns out to be HTTP. */
static Finding read_long_line(Inspector *inspector, const uint8_t *bytes, size_t size)
{
    switch (line_has_version(bytes, size, &inspector->version_matched)) {
    case LOOKS_CERTAIN:
        return broken("HTTP");
    case LOOKS_OTHER:
        return stop_reading(inspector);
    default:
        inspector->state = INSPECT_LONG_LINE;
        return finding(FINDING_PLAIN, size);
    }
}

static Finding read_tls_hello(Inspector *inspector, const uint8_t *bytes, size_t size)
{
    Finding found = {.kind = FINDING_TLS_HELLO};
    size_t hello_size = 0;

    inspector->state = INSPECT_TLS_HELLO;
    switch (tls_hello_parse(bytes, size, &hello_size, &found.server_name)) {
    case TLS_HELLO_INCOMPLETE:
        return incomplete(size, "TLS");
    case TLS_HELLO_BROKEN:
        return broken("TLS");
    default:
        inspector->state = inspector->has_retried ? INSPECT_DONE : INSPECT_TLS_ANSWER;
        found.size = hello_size;
        return found;
    }
}

/* Early data and a ChangeCipherSpec may come before the second hello. */
static Finding read_tls_retry(Inspector *inspector, const uint8_t *bytes, size_t size)
{
    if (bytes[0] == TLS_HANDSHAKE)
        return read_tls_hello(inspector, bytes, size);
    if (size < TLS_HEADER_SIZE)
        return incomplete(size, "TLS");
    return finding(FINDING_PLAIN, TLS_HEADER_SIZE + ((size_t)bytes[3] << 8 | bytes[4]));
}

/* The size of the lines up to the first empty one, with it; 0 if that has not come. A lone LF ends
 * the search too, so that the parser can refuse it. */
static size_t head_size(const uint8_t *bytes, size_t size)
{
    const uint8_t *end = bytes + size;

    for (const uint8_t *at = bytes; (at = memchr(at, '\n', (size_t)(end - at))); at++)
        if (at == bytes || at[-1] != '\r' || (at - bytes >= 2 && at[-2] == '\n'))
            return (size_t)(at - bytes) + 1;
    return 0;
}

static Finding read_http_head(Inspector *inspector, const uint8_t *bytes, size_t size)
{
    Finding found = {.kind = FINDING_HTTP_REQUEST};
    bool may_switch;

    inspector->state = INSPECT_HTTP_HEAD;
    if (starts_with(bytes, size, "\r\n"))
        return finding(FINDING_PLAIN, 2);
    found.size = head_size(bytes, size);
    if (found.size == 0)
        return incomplete(size, "HTTP");
    if (!inspector->http_only && starts_with(bytes, size, http2_preface))
        return any_site(inspector, "HTTP/2 without TLS");
    if (!http_request_parse((Span){(const char *)bytes, found.size}, &found.request))
        return broken("HTTP");
    may_switch = found.request.offers_upgrade || found.request.is_connect;
    inspector->after_body = may_switch ? INSPECT_PROTOCOL : INSPECT_HTTP_HEAD;
    inspector->state = found.request.is_chunked ? INSPECT_HTTP_CHUNK : inspector->after_body;
    found.body_size = found.request.content_length;
    return found;
}

static Finding read_chunked_line(Inspector *inspector, const uint8_t *bytes, size_t size)
{
    const uint8_t *end = memchr(bytes, '\n', size);
    Span line = {(const char *)bytes, end ? (size_t)(end - bytes) + 1 : 0};
    uint64_t chunk_size = 0;
    bool is_valid = true;

    if (!end)
        return incomplete(size, "HTTP");
    if (inspector->state == INSPECT_HTTP_CHUNK) {
        is_valid = http_chunk_size_parse(line, &chunk_size);
        inspector->state = chunk_size ? INSPECT_HTTP_CHUNK_END : INSPECT_HTTP_TRAILER;
    } else if (inspector->state == INSPECT_HTTP_CHUNK_END) {
        is_valid = span_is(line, "\r\n");
        inspector->state = INSPECT_HTTP_CHUNK;
    } else if (span_is(line, "\r\n")) {
        inspector->state = inspector->after_body;
    } else {
        is_valid = http_is_trailer(line);
    }
    return is_valid ? finding(FINDING_PLAIN, line.length + chunk_size) : broken("HTTP");
}

static Finding choose_protocol(Inspector *inspector, const uint8_t *bytes, size_t size)
{
    Likeness tls = looks_like_tls(bytes, size);
    Likeness postgres = looks_like_postgres(bytes, size);
    Likeness http = looks_like_http(bytes, size);

    if (http == LOOKS_CERTAIN || inspector->http_only)
        return read_http_head(inspector, bytes, size);
    if (tls == LOOKS_CERTAIN)
        return read_tls_hello(inspector, bytes, size);
    if (postgres == LOOKS_CERTAIN)
        return finding(FINDING_PLAIN, POSTGRES_REQUEST_SIZE);
    if (tls == LOOKS_LIKELY || http == LOOKS_LIKELY)
        return incomplete(size, "HTTP");
    if (tls == LOOKS_OTHER && postgres == LOOKS_OTHER && http == LOOKS_OTHER)
        return starts_like_a_request(bytes, size)
                   ? any_site(inspector, "a request without an HTTP version")
                   : stop_reading(inspector);
    if (size < INSPECT_HOLD_MAX)
        return finding(FINDING_UNDECIDED, 0);
    /* Empty lines alone must not end the scan, since servers skip them. */
    if (is_space(bytes[0]))
        return finding(FINDING_PLAIN, count_spaces(bytes, size));
    return read_long_line(inspector, bytes, size);
}

Finding inspector_next(Inspector *inspector, const uint8_t *bytes, size_t size)
{
    switch (inspector->state) {
    case INSPECT_PROTOCOL:
        return choose_protocol(inspector, bytes, size);
    case INSPECT_LONG_LINE:
        return read_long_line(inspector, bytes, size);
    case INSPECT_TLS_HELLO:
        return read_tls_hello(inspector, bytes, size);
    case INSPECT_TLS_ANSWER:
        return finding(FINDING_AWAIT_ANSWER, 0);
    case INSPECT_TLS_RETRY:
        return read_tls_retry(inspector, bytes, size);
    case INSPECT_HTTP_HEAD:
        return read_http_head(inspector, bytes, size);
    case INSPECT_HTTP_CHUNK:
    case INSPECT_HTTP_CHUNK_END:
    case INSPECT_HTTP_TRAILER:
        return read_chunked_line(inspector, bytes, size);
    default:
        return finding(FINDING_UNREADABLE, 0);
    }
}

bool inspector_wants_to_hear(const Inspector *inspector)
{
    return inspector->state == INSPECT_TLS_ANSWER;
}

void inspector_hear(Inspector *inspector, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size && inspector_wants_to_hear(inspector); i++) {
        /* What comes before the first handshake record answers something else, such as
         * PostgreSQL's request, or is a warning. */
        if (inspector->answer_size == 0 && bytes[i] != TLS_HANDSHAKE)
            continue;
        inspector->answer[inspector->answer_size++] = bytes[i];
        if (inspector->answer_size < sizeof inspector->answer)
            continue;
        inspector->has_retried = tls_asks_for_retry(inspector->answer);
        inspector->state = inspector->has_retried ? INSPECT_TLS_RETRY : INSPECT_DONE;
    }
}
