#include "net/http_request.h"

#include <strings.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

enum {
    DIGITS_MAX = 15 /* Keeps a length, and sums with it, far from overflow. */
};

bool http_is_token_character(uint8_t c)
{
    return c > ' ' && c < 0x7f && !strchr("\"(),/:;<=>?@[\\]{}", c);
}

bool span_is(Span span, const char *text)
{
    return span.length == strlen(text) && strncasecmp(span.text, text, span.length) == 0;
}

static Span span_from(Span span, size_t offset)
{
    return (Span){span.text + offset, span.length - offset};
}

/* Takes what comes before `separator` off the front of `rest`, and the separator with it. */
static bool span_cut(Span *rest, const char *separator, Span *ret)
{
    const char *found = memmem(rest->text, rest->length, separator, strlen(separator));

    if (!found)
        return false;
    *ret = (Span){rest->text, (size_t)(found - rest->text)};
    *rest = span_from(*rest, ret->length + strlen(separator));
    return true;
}

static Span span_trim(Span span)
{
    while (span.length && (span.text[0] == ' ' || span.text[0] == '\t'))
        span = span_from(span, 1);
    while (span.length && (span.text[span.length - 1] == ' ' || span.text[span.length - 1] == '\t'))
        span.length--;
    return span;
}

/* The length of the start that holds none of `stops`. */
static size_t span_until(Span span, const char *stops)
{
    size_t length = 0;

    while (length < span.length && !strchr(stops, span.text[length]))
        length++;
    return length;
}

static bool is_token(Span span)
{
    for (size_t i = 0; i < span.length; i++)
        if (!http_is_token_character((uint8_t)span.text[i]))
            return false;
    return span.length > 0;
}

/* A lone CR or LF ends a line for some servers and not for others. */
static bool cut_line(Span *rest, Span *ret)
{
    if (!span_cut(rest, "\r\n", ret))
        return false;
    for (size_t i = 0; i < ret->length; i++)
        if ((uint8_t)ret->text[i] < ' ' && ret->text[i] != '\t')
            return false;
    return true;
}

static bool parse_number(Span span, unsigned base, uint64_t *ret)
{
    uint64_t number = 0;

    for (size_t i = 0; i < span.length; i++) {
        char c = span.text[i];
        unsigned digit = c >= '0' && c <= '9'   ? (unsigned)(c - '0')
                         : c >= 'a' && c <= 'f' ? (unsigned)(c - 'a' + 10)
                         : c >= 'A' && c <= 'F' ? (unsigned)(c - 'A' + 10)
                                                : base;

        if (digit >= base || i >= DIGITS_MAX)
            return false;
        number = number * base + digit;
    }
    *ret = number;
    return span.length > 0;
}

static bool parse_authority(Span span, Host *ret)
{
    uint16_t port;

    return host_parse_authority(span.text, span.length, ret, &port);
}

static bool parse_target(Span target, HttpRequest *request)
{
    Span scheme;
    size_t authority;

    request->path = target;
    if (target.length == 0 || memchr(target.text, '\t', target.length))
        return false;
    if (request->is_connect)
        return parse_authority(target, &request->target_host);
    if (target.text[0] == '/' || span_is(target, "*"))
        return true;
    if (!span_cut(&target, "://", &scheme) || !is_token(scheme))
        return false;
    authority = span_until(target, "/?");
    request->path = span_from(target, authority);
    return parse_authority((Span){target.text, authority}, &request->target_host);
}

static bool parse_request_line(Span line, HttpRequest *request)
{
    Span target;

    if (!span_cut(&line, " ", &request->method) || !is_token(request->method) ||
        !span_cut(&line, " ", &target))
        return false;
    request->version = line;
    request->is_connect = span_is(request->method, "CONNECT");
    return (span_is(line, "HTTP/1.1") || span_is(line, "HTTP/1.0")) &&
           parse_target(target, request);
}

bool http_header_cut(Span *rest, Span *ret_name, Span *ret_value)
{
    Span line;

    if (!cut_line(rest, &line) || !span_cut(&line, ":", ret_name) || !is_token(*ret_name))
        return false;
    *ret_value = span_trim(line);
    return true;
}

static bool mentions_h2c(Span value)
{
    for (; value.length >= 3; value = span_from(value, 1))
        if (span_is((Span){value.text, 3}, "h2c"))
            return true;
    return false;
}

static bool parse_headers(Span rest, HttpRequest *request)
{
    unsigned hosts = 0;
    unsigned framings = 0;

    while (rest.length > 0) {
        Span name;
        Span value;
        bool is_valid = true;

        if (!http_header_cut(&rest, &name, &value))
            return false;
        if (span_is(name, "Host")) {
            hosts++;
            is_valid = value.length == 0 || parse_authority(value, &request->host);
        } else if (span_is(name, "Content-Length")) {
            framings++;
            is_valid = parse_number(value, 10, &request->content_length);
        } else if (span_is(name, "Transfer-Encoding")) {
            framings++;
            request->is_chunked = true;
            is_valid = span_is(value, "chunked") && span_is(request->version, "HTTP/1.1");
        } else if (span_is(name, "Upgrade")) {
            request->offers_upgrade = true;
            request->offers_h2c |= mentions_h2c(value);
        }
        if (!is_valid)
            return false;
    }
    request->offers_upgrade &= !request->offers_h2c;
    return hosts <= 1 && framings <= 1;
}

bool http_request_parse(Span head, HttpRequest *ret)
{
    HttpRequest request = {0};
    Span line;

    if (!cut_line(&head, &line) || !parse_request_line(line, &request) || head.length < 2 ||
        !span_is(span_from(head, head.length - 2), "\r\n"))
        return false;
    request.headers = (Span){head.text, head.length - 2};
    if (!parse_headers(request.headers, &request))
        return false;
    *ret = request;
    return true;
}

bool http_chunk_size_parse(Span line, uint64_t *ret)
{
    Span content;

    return cut_line(&line, &content) &&
           parse_number((Span){content.text, span_until(content, "; \t")}, 16, ret);
}

bool http_is_trailer(Span line)
{
    Span name;
    Span value;

    return http_header_cut(&line, &name, &value) && !span_is(name, "Host");
}

static char *headers_without(Span rest, const char *const *unwanted)
{
    char *kept = xcalloc(rest.length + 1, 1);
    size_t length = 0;
    Span name;
    Span value;

    while (http_header_cut(&rest, &name, &value)) {
        size_t line_length = (size_t)(rest.text - name.text);
        const char *const *match = unwanted;

        while (*match && !span_is(name, *match))
            match++;
        if (*match)
            continue;
        memcpy(kept + length, name.text, line_length);
        length += line_length;
    }
    return kept;
}

char *http_request_without_upgrade(const HttpRequest *request, Span head)
{
    AUTO_FREE char *headers =
        headers_without(request->headers, (const char *const[]){"Upgrade", NULL});

    return xasprintf("%.*s%s\r\n", (int)(request->headers.text - head.text), head.text, headers);
}

char *http_request_for_proxy(const HttpRequest *request, const char *authority,
                             const char *credentials)
{
    AUTO_FREE char *headers = headers_without(
        request->headers, (const char *const[]){"Upgrade", "Proxy-Authorization", NULL});
    Span path = span_is(request->path, "*") ? span_from(request->path, 1) : request->path;

    return xasprintf("%.*s http://%s%.*s %.*s\r\n%s%s\r\n", (int)request->method.length,
                     request->method.text, authority, (int)path.length, path.text,
                     (int)request->version.length, request->version.text, headers, credentials);
}
