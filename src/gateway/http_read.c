/* Reading a request: its head, and a body in either framing. */
#include <strings.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "base/units.h"
#include "gateway/http_call.h"
#include "mcp/spool.h"
#include "net/events.h"

enum {
    BYTES_PER_TIMEOUT = 64 << 10, /* A body earns a new deadline with each of these. */
    FRAMING_LINE_MAX = 1024,
};

const char *http_method(const HttpCall *call)
{
    return call->turn.method;
}

const char *http_path(const HttpCall *call)
{
    return call->turn.path;
}

const Host *http_host(const HttpCall *call)
{
    return &call->turn.host;
}

const char *http_header(const HttpCall *call, const char *name)
{
    for (size_t i = 0; i < call->turn.header_count; i++)
        if (strcasecmp(call->turn.headers[i].name, name) == 0)
            return call->turn.headers[i].value;
    return NULL;
}

bool http_header_lists(const HttpCall *call, const char *name, const char *item)
{
    for (size_t i = 0; i < call->turn.header_count; i++) {
        if (strcasecmp(call->turn.headers[i].name, name) != 0)
            continue;
        for (const char *at = call->turn.headers[i].value; *at; at += strcspn(at, ",")) {
            at += strspn(at, ", \t");
            if (span_is((Span){at, strcspn(at, ",; \t")}, item))
                return true;
        }
    }
    return false;
}

void http_fault(HttpCall *call, int status, const char *why)
{
    call->server->setup.on_fault(call, status, why);
}

static void refuse_size(HttpCall *call)
{
    AUTO_FREE char *why = xasprintf("the body is larger than %s (see --max-body)",
                                    size_text(call->server->setup.max_body).text);

    http_fault(call, 413, why);
}

/* Ends a span of the head's own copy in place. */
static char *terminate(HttpTurn *turn, const char *start, size_t length)
{
    char *text = turn->head + (start - turn->head);

    text[length] = '\0';
    return text;
}

/* A proxy in front might go by another copy of these than we do. */
static bool must_be_single(const char *name)
{
    return strncasecmp(name, "Mcp-", strlen("Mcp-")) == 0 || strcasecmp(name, "Origin") == 0 ||
           strcasecmp(name, "Authorization") == 0 || strcasecmp(name, "Content-Type") == 0;
}

static bool index_headers(HttpCall *call, Span rest)
{
    HttpTurn *turn = &call->turn;
    Span name;
    Span value;

    turn->headers = xcalloc(HTTP_HEADERS_MAX, sizeof *turn->headers);
    while (http_header_cut(&rest, &name, &value)) {
        const HttpHeader header = {terminate(turn, name.text, name.length),
                                   terminate(turn, value.text, value.length)};

        if (turn->header_count == HTTP_HEADERS_MAX) {
            http_fault(call, 431, "the request has more than 128 headers");
            return false;
        }
        if (must_be_single(header.name) && http_header(call, header.name)) {
            http_fault(call, 400, "a header that may come only once is repeated");
            return false;
        }
        turn->headers[turn->header_count++] = header;
    }
    return true;
}

static bool parse_head(HttpCall *call, size_t size)
{
    HttpTurn *turn = &call->turn;
    HttpRequest request;

    turn->head = xcalloc(size + 1, 1);
    if (evbuffer_remove(call->input, turn->head, size) != (int)size ||
        !http_request_parse((Span){turn->head, size}, &request)) {
        http_fault(call, 400, "this is not a well-formed HTTP/1 request");
        return false;
    }
    turn->is_old = span_is(request.version, "HTTP/1.0");
    turn->method = terminate(turn, request.method.text, request.method.length);
    turn->path = terminate(turn, request.path.text, strcspn(request.path.text, "? "));
    turn->host = request.target_host.text[0] ? request.target_host : request.host;
    turn->is_chunked = request.is_chunked;
    turn->data_left = request.content_length;
    if (!index_headers(call, request.headers))
        return false;
    turn->is_last = turn->is_old || http_header_lists(call, "Connection", "close");
    turn->is_read = !turn->is_chunked && turn->data_left == 0;
    return true;
}

static void let_in(HttpCall *call)
{
    static const char go_on[] = "HTTP/1.1 100 Continue\r\n\r\n";
    HttpServer *server = call->server;
    HttpTurn *turn = &call->turn;

    if (server->figures.busy >= server->setup.max_connections) {
        turn->is_last = true;
        http_fault(call, 503, "too many connections are in use (see --max-connections)");
        return;
    }
    if (turn->data_left > server->setup.max_body) {
        refuse_size(call);
        return;
    }
    server->figures.busy++;
    turn->is_let_in = call->is_known = true;
    call->phase = turn->is_chunked ? READING_CHUNK_SIZE : READING_DATA;
    if (!turn->is_old && !turn->is_read && http_header_lists(call, "Expect", "100-continue")) {
        buffer_add(call->output, go_on, strlen(go_on));
        event_active(call->writable, EV_WRITE, 0);
    }
}

/* The length of the head, or 0 if its end has not come. Each byte is looked at once, however slowly
 * they come. A head of bare line feeds ends too, so that it can be refused. */
static size_t head_length(HttpCall *call)
{
    size_t size = MIN(evbuffer_get_length(call->input), (size_t)HTTP_HEAD_MAX);
    const char *text = size ? must_have(evbuffer_pullup(call->input, (ev_ssize_t)size)) : "";

    for (size_t at = MAX(call->turn.searched_bytes, 2); at < size; at++)
        if (text[at] == '\n' && text[at - 1 - (text[at - 1] == '\r')] == '\n')
            return at + 1;
    call->turn.searched_bytes = size;
    return 0;
}

static bool read_head(HttpCall *call)
{
    size_t size = head_length(call);

    if (!call->turn.has_begun && evbuffer_get_length(call->input)) {
        call->turn.has_begun = true;
        event_arm_for(call->deadline, call->server->setup.client_ms);
    }
    if (size == 0 && evbuffer_get_length(call->input) >= HTTP_HEAD_MAX) {
        http_fault(call, 431, "the request's headers are larger than 16K");
        return false;
    }
    if (size == 0 || !parse_head(call, size))
        return false;
    call->server->setup.on_head(call->server->setup.context, call);
    if (!call->turn.is_answered)
        let_in(call);
    return true;
}

static void hand_over(HttpCall *call)
{
    size_t size = evbuffer_get_length(call->body);

    call->turn.is_read = true;
    http_await_response(call);
    buffer_add(call->body, "", 1);
    call->server->setup.on_request(call->server->setup.context, call,
                                   must_have(evbuffer_pullup(call->body, -1)), size);
    (void)evbuffer_drain(call->body, size + 1);
}

static bool read_data(HttpCall *call)
{
    HttpTurn *turn = &call->turn;
    size_t size = MIN(evbuffer_get_length(call->input), turn->data_left);

    /* Copied, since each read has a block of at least 1K to itself, even if it got one byte. */
    if (size)
        buffer_add(call->body, must_have(evbuffer_pullup(call->input, (ev_ssize_t)size)), size);
    (void)evbuffer_drain(call->input, size);
    turn->data_left -= size;
    turn->unrewarded_bytes += size;
    if (turn->unrewarded_bytes >= BYTES_PER_TIMEOUT) {
        turn->unrewarded_bytes = 0;
        event_arm_for(call->deadline, call->server->setup.client_ms);
    }
    if (turn->data_left > 0)
        return false;
    if (turn->is_chunked)
        call->phase = READING_CHUNK_END;
    else
        hand_over(call);
    return true;
}

static bool take_framing(HttpCall *call, Span line)
{
    HttpTurn *turn = &call->turn;
    bool is_empty = span_is(line, "\r\n");

    if (call->phase == READING_CHUNK_END) {
        call->phase = READING_CHUNK_SIZE;
        return is_empty;
    }
    if (call->phase == READING_TRAILERS) {
        turn->is_read = is_empty;
        turn->framing_bytes += line.length;
        return is_empty || (http_is_trailer(line) && turn->framing_bytes <= HTTP_HEAD_MAX);
    }
    if (!http_chunk_size_parse(line, &turn->data_left))
        return false;
    call->phase = turn->data_left ? READING_DATA : READING_TRAILERS;
    return true;
}

static bool read_framing(HttpCall *call)
{
    char line[FRAMING_LINE_MAX];
    size_t size = (size_t)(evbuffer_search(call->input, "\n", 1, NULL).pos + 1); /* 0 for none. */

    if (size == 0 && evbuffer_get_length(call->input) <= sizeof line)
        return false;
    if (size == 0 || size > sizeof line || evbuffer_remove(call->input, line, size) != (int)size ||
        !take_framing(call, (Span){line, size}))
        http_fault(call, 400, "the body's chunks are not well-formed");
    else if (evbuffer_get_length(call->body) + call->turn.data_left > call->server->setup.max_body)
        refuse_size(call);
    else if (call->turn.is_read)
        hand_over(call);
    return true;
}

void http_read(HttpCall *call)
{
    for (bool goes_on = true; goes_on && call->phase < RESPONDING;) {
        if (call->phase == READING_HEAD)
            goes_on = read_head(call);
        else if (call->phase == READING_DATA)
            goes_on = read_data(call);
        else
            goes_on = read_framing(call);
    }
}
