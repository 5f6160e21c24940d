#include "mcp/open_calls.h"

#include "base/json.h"
#include "base/text.h"
#include "mcp/session.h"

enum {
    /* The session gives up on requests long before this, unless they do not say "jsonrpc". */
    OPEN_CALLS_MAX = 4 * SESSION_WAITING_MAX
};

void open_calls_init(OpenCalls *calls)
{
    *calls = (OpenCalls){.by_id = json_new_object()};
}

void open_calls_clear(OpenCalls *calls)
{
    json_decref(calls->by_id);
}

bool open_calls_add(OpenCalls *calls, const char *id, const OpenCall *call)
{
    if (calls->count == OPEN_CALLS_MAX)
        return false;
    if (!json_object_get(calls->by_id, id))
        json_put(calls->by_id, id, json_new_array());
    json_push(json_object_get(calls->by_id, id),
              json_pack("[iIs]", call->kind, (json_int_t)call->started_ms, call->tool));
    calls->count++;
    return true;
}

static bool take_exactly(OpenCalls *calls, const char *id, OpenCall *ret)
{
    json_t *queue = json_object_get(calls->by_id, id);
    const json_t *call = json_array_get(queue, 0);

    if (!call)
        return false;
    ret->kind = (CallKind)json_integer_value(json_array_get(call, 0));
    ret->started_ms = (uint64_t)json_integer_value(json_array_get(call, 1));
    text_copy(ret->tool, sizeof ret->tool, json_string_value(json_array_get(call, 2)));
    (void)(json_array_size(queue) > 1 ? json_array_remove(queue, 0)
                                      : json_object_del(calls->by_id, id));
    calls->count--;
    return true;
}

bool open_calls_take(OpenCalls *calls, const char *id, OpenCall *ret)
{
    Token other;

    return take_exactly(calls, id, ret) ||
           (token_of_other_type(&other, id) && take_exactly(calls, other.text, ret));
}

bool open_calls_take_any(OpenCalls *calls, OpenCall *ret)
{
    const char *key = json_object_iter_key(json_object_iter(calls->by_id));
    Token id;

    return key && text_copy(id.text, sizeof id.text, key) && take_exactly(calls, id.text, ret);
}
