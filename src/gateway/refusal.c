#include "gateway/refusal.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "mcp/rpc_error.h"

bool decline(Refusal *refusal, int status, int code, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    AUTO_FREE char *why = xvasprintf(format, args);
    va_end(args);
    *refusal = (Refusal){.status = status, .code = code};
    text_copy(refusal->why, sizeof refusal->why, why);
    return false;
}

char *refusal_text(const char *id, int code, const char *why, json_t *data)
{
    static const char no_id[] = "\"id\":null,";
    AUTO_FREE char *message = xasprintf("mcpcage: %s", why);
    bool has_id = id && *id;
    char *text = rpc_error_line(has_id ? id : "null", &(RpcError){code, message, data});
    char *member = has_id ? NULL : strstr(text, no_id);

    text[strlen(text) - 1] = '\0';
    /* MCP leaves the id out where JSON-RPC has null, and the SDKs insist on that. */
    if (member)
        memmove(member, member + strlen(no_id), strlen(member + strlen(no_id)) + 1);
    return text;
}

void refusal_send(HttpCall *call, const char *id, const Refusal *refusal)
{
    AUTO_FREE char *text = refusal_text(id, refusal->code, refusal->why, NULL);

    if (refusal->status == 503) {
        AUTO_FREE char *seconds = xasprintf("%u", refusal->retry_seconds ?: 1);

        http_add_header(call, "Retry-After", seconds);
    }
    http_respond(call, refusal->status, "application/json", span_of(text));
}
