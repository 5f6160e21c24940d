/* The head of an HTTP/1 request, read strictly: whatever two servers could frame or route in two
 * ways is an error. */
#pragma once

#include "base/span.h"
#include "net/host.h"

typedef struct {
    Span method;
    Span path; /* The target, without its scheme and authority. */
    Span version;
    Span headers;     /* Whole lines, without the empty one. */
    Host host;        /* From the Host header; may be empty. */
    Host target_host; /* From an absolute target or from CONNECT; may be empty. */
    uint64_t content_length;
    bool is_chunked;
    bool is_connect;
    bool offers_upgrade; /* To anything but HTTP/2. */
    bool offers_h2c;
} HttpRequest;

bool http_is_token_character(uint8_t c);
bool span_is(Span span, const char *text); /* In any case. */

/* `head` ends with the empty line. The result points into it. */
bool http_request_parse(Span head, HttpRequest *ret);

/* Takes the first header off the front of `rest`. The value is without the blanks around it. */
bool http_header_cut(Span *rest, Span *ret_name, Span *ret_value);

/* `line` ends with CRLF. */
bool http_chunk_size_parse(Span line, uint64_t *ret);
bool http_is_trailer(Span line);

/* The head without its Upgrade headers. The caller frees it. */
char *http_request_without_upgrade(const HttpRequest *request, Span head);

/* The head as a proxy takes it, aimed at `authority` whatever it named. `credentials` is a whole
 * header line, or empty. The caller frees it. */
char *http_request_for_proxy(const HttpRequest *request, const char *authority,
                             const char *credentials);
