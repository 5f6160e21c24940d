/* Writing a response. Bytes leave when the event loop comes round, so that parts go together. */
#include <time.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "gateway/http_call.h"
#include "gateway/print.h"
#include "mcp/spool.h"

static const char *reason_phrase(int status)
{
    static const struct {
        int status;
        const char *phrase;
    } phrases[] = {
        {200, "OK"},
        {202, "Accepted"},
        {204, "No Content"},
        {400, "Bad Request"},
        {401, "Unauthorized"},
        {403, "Forbidden"},
        {404, "Not Found"},
        {405, "Method Not Allowed"},
        {406, "Not Acceptable"},
        {408, "Request Timeout"},
        {413, "Content Too Large"},
        {415, "Unsupported Media Type"},
        {431, "Request Header Fields Too Large"},
        {503, "Service Unavailable"},
    };

    for (size_t i = 0; i < ARRAY_LEN(phrases); i++)
        if (phrases[i].status == status)
            return phrases[i].phrase;
    return "";
}

static void send_soon(HttpCall *call)
{
    if (!call->is_stalled)
        event_active(call->writable, EV_WRITE, 0);
}

void http_add_header(HttpCall *call, const char *name, const char *value)
{
    buffer_print(call->extra_headers, "%s: %s\r\n", name, value);
}

static void add_date(HttpCall *call)
{
    char text[sizeof "Thu, 01 Jan 2000 00:00:00 GMT"];
    time_t now = time(NULL);
    struct tm utc;

    if (gmtime_r(&now, &utc) && strftime(text, sizeof text, "%a, %d %b %Y %H:%M:%S GMT", &utc))
        http_add_header(call, "Date", text);
}

void http_await_response(HttpCall *call)
{
    call->phase = RESPONDING;
    if (!call->is_stalled)
        event_del(call->deadline);
}

static void write_head(HttpCall *call, int status, const char *type)
{
    /* Behind a body that was not read, there is no telling where the next request begins. */
    call->turn.is_last |= !call->turn.is_read;
    http_await_response(call);
    call->server->figures.responses[status]++;
    add_date(call);
    if (type)
        http_add_header(call, "Content-Type", type);
    if (call->turn.is_last)
        http_add_header(call, "Connection", "close");
    buffer_print(call->output,
                 "HTTP/1.1 %d %s\r\nCache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n",
                 status, reason_phrase(status));
    if (evbuffer_add_buffer(call->output, call->extra_headers) < 0)
        out_of_memory();
    send_soon(call);
}

void http_respond(HttpCall *call, int status, const char *type, Span body)
{
    write_head(call, status, type);
    if (status != 204)
        buffer_print(call->output, "Content-Length: %zu\r\n", body.length);
    buffer_print(call->output, "\r\n");
    if (body.length && !(call->turn.method && text_equal(call->turn.method, "HEAD")))
        buffer_add(call->output, body.text, body.length);
    call->turn.is_answered = true;
}

void http_stream_begin(HttpCall *call, const char *type)
{
    write_head(call, 200, type);
    buffer_print(call->output, "%s\r\n", call->turn.is_old ? "" : "Transfer-Encoding: chunked\r\n");
}

void http_stream_send(HttpCall *call, const Span *parts, size_t count)
{
    size_t size = 0;

    for (size_t i = 0; i < count; i++)
        size += parts[i].length;
    if (!call->turn.is_old)
        buffer_print(call->output, "%zx\r\n", size);
    for (size_t i = 0; i < count; i++)
        buffer_add(call->output, parts[i].text, parts[i].length);
    if (!call->turn.is_old)
        buffer_print(call->output, "\r\n");
    send_soon(call);
}

void http_stream_end(HttpCall *call)
{
    http_stream_send(call, NULL, 0);
    call->turn.is_answered = true;
}

size_t http_unsent(const HttpCall *call)
{
    return evbuffer_get_length(call->output);
}
