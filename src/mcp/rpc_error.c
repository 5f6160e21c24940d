#include "mcp/rpc_error.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/json.h"

/* Ids are pasted in as text: Jansson cannot hold every number or string that a client may use. */

char *rpc_error_line(const char *id, const RpcError *error)
{
    AUTO_JSON json_t *body = json_new_object();

    json_put(body, "code", json_integer(error->code));
    json_put(body, "message", json_text(error->message));
    if (error->data)
        json_put(body, "data", json_incref(error->data));

    AUTO_FREE char *text = must_have(json_dumps(body, JSON_COMPACT | JSON_REAL_PRECISION(15)));

    return xasprintf("{\"jsonrpc\":\"2.0\",\"id\":%s,\"error\":%s}\n", id, text);
}

char *rpc_cancel_line(const char *id, const char *reason)
{
    AUTO_JSON json_t *value = json_text(reason);
    AUTO_FREE char *text = must_have(json_dumps(value, JSON_ENCODE_ANY));

    return xasprintf("{\"jsonrpc\":\"2.0\",\"method\":\"notifications/cancelled\","
                     "\"params\":{\"requestId\":%s,\"reason\":%s}}\n",
                     id, text);
}
