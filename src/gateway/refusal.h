/* The errors that the gateway itself gives: an HTTP status, with a JSON-RPC error as its body. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "gateway/http.h"

enum {
    RPC_PARSE_ERROR = -32700,
    RPC_INVALID_REQUEST = -32600,
    RPC_METHOD_NOT_FOUND = -32601,
    RPC_INVALID_PARAMS = -32602,
    RPC_HEADER_MISMATCH = -32020,
    RPC_MISSING_CAPABILITY = -32021,
    RPC_UNSUPPORTED_VERSION = -32022,

    /* Our own, beside those of mcp/rpc_error.h. They never change either. */
    RPC_HTTP_REFUSED = -31020,
    RPC_SERVER_FAILED = -31021,
    RPC_UNAVAILABLE = -31022,
    RPC_NO_SESSION = -31023,
    RPC_NEEDS_SESSION = -31024,
    RPC_REPLY_TOO_LARGE = -31025,
};

typedef struct {
    int status, code;
    unsigned retry_seconds; /* For 503; 0 stands for 1. */
    char why[1536];
} Refusal;

/* Fills the refusal, and gives false. */
bool decline(Refusal *refusal, int status, int code, const char *format, ...) ERROR_FORMAT(4);

/* `id` is JSON text; NULL or empty where the request has none. `data` may be NULL. */
char *refusal_text(const char *id, int code, const char *why, json_t *data);
void refusal_send(HttpCall *call, const char *id, const Refusal *refusal);
