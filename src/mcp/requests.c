#include "mcp/requests.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

enum {
    METHOD_SHOWN_MAX = 64
};

/* Serials set equal keys apart. A search has serial 0, which matches any of them. */
static int compare_serials(const Request *a, const Request *b)
{
    if (a->serial == 0 || b->serial == 0)
        return 0;
    return (a->serial > b->serial) - (a->serial < b->serial);
}

static int compare_ids(const void *a, const void *b)
{
    int order = strcmp(((const Request *)a)->id, ((const Request *)b)->id);

    return order ? order : compare_serials(a, b);
}

static int compare_tokens(const void *a, const void *b)
{
    int order = strcmp(((const Request *)a)->token, ((const Request *)b)->token);

    return order ? order : compare_serials(a, b);
}

void requests_init(Requests *requests)
{
    *requests = (Requests){0};
    for (int kind = 0; kind < REQUEST_KINDS; kind++)
        TAILQ_INIT(&requests->queues[kind]);
}

void requests_clear(Requests *requests)
{
    for (int kind = 0; kind < REQUEST_KINDS; kind++) {
        while (requests->counts[kind] > 0)
            free(requests_take(requests, requests_oldest(requests, kind)));
    }
}

/* Copies into zeroed room at *next, and moves that past the terminator. */
static const char *place_text(char **next, const char *text, size_t length)
{
    const char *placed = memcpy(*next, text, length);

    *next += length + 1;
    return placed;
}

Request *requests_add(Requests *requests, const Envelope *envelope, RequestKind kind)
{
    size_t id_length = strlen(envelope->id.text);
    size_t token_length = strlen(envelope->offered_token.text);
    size_t quoted_length = strnlen(envelope->method.text, METHOD_SHOWN_MAX + 2);
    size_t method_length = quoted_length >= 2 ? quoted_length - 2 : 0;
    size_t size = sizeof(Request) + id_length + token_length + method_length + 3;
    Request *request = xcalloc(1, size);
    char *next = request->texts;

    request->id = place_text(&next, envelope->id.text, id_length);
    request->token = place_text(&next, envelope->offered_token.text, token_length);
    request->method = place_text(&next, envelope->method.text + 1, method_length);
    request->kind = kind;
    request->serial = ++requests->last_serial;
    request->size = size;

    if (!tsearch(request, &requests->by_id, compare_ids) ||
        (token_length > 0 && !tsearch(request, &requests->by_token, compare_tokens)))
        out_of_memory();
    TAILQ_INSERT_TAIL(&requests->queues[kind], request, link);
    requests->counts[kind]++;
    requests->count++;
    requests->bytes += size;
    return request;
}

Request *requests_take(Requests *requests, Request *request)
{
    tdelete(request, &requests->by_id, compare_ids);
    if (*request->token)
        tdelete(request, &requests->by_token, compare_tokens);
    TAILQ_REMOVE(&requests->queues[request->kind], request, link);
    requests->counts[request->kind]--;
    requests->count--;
    requests->bytes -= request->size;
    return request;
}

void requests_make_newest(Requests *requests, Request *request)
{
    TAILQ_REMOVE(&requests->queues[request->kind], request, link);
    TAILQ_INSERT_TAIL(&requests->queues[request->kind], request, link);
}

Request *requests_find_id(const Requests *requests, const char *id)
{
    Request *const *node = tfind(&(Request){.id = id}, &requests->by_id, compare_ids);

    return node ? *node : NULL;
}

Request *requests_find_token(const Requests *requests, const char *token)
{
    Request *const *node = tfind(&(Request){.token = token}, &requests->by_token, compare_tokens);

    return node ? *node : NULL;
}

Request *requests_oldest(const Requests *requests, RequestKind kind)
{
    return TAILQ_FIRST(&requests->queues[kind]);
}
