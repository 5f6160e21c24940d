/* The JSON-RPC errors that mcpcage gives in a server's place. */
#pragma once

#include <jansson.h>

/* Clients may test for these, so they never change. JSON-RPC reserves -32768 to -32000. */
typedef enum {
    RPC_STARTUP_TIMEOUT = -31001,
    RPC_REQUEST_TIMEOUT = -31002,
    RPC_LIFETIME_TIMEOUT = -31003,
    RPC_RESOURCE_LIMIT = -31004,
    RPC_STOPPED = -31005,
    RPC_TOO_MANY_REQUESTS = -31006,
    RPC_INSTALL_FAILED = -31007,
    RPC_TOOL_REFUSED = -31010,
    RPC_UNREADABLE = -31011,
} RpcErrorCode;

typedef struct {
    RpcErrorCode code;
    const char *message; /* The whole text: "mcpcage: ", the limit, the figure and the flag. */
    json_t *data;        /* {limit: KEY, value, reached, flag, ...}, or NULL. */
} RpcError;

/* Whole lines, which the caller frees. `id` is JSON text. */
char *rpc_error_line(const char *id, const RpcError *error);
char *rpc_cancel_line(const char *id, const char *reason);
