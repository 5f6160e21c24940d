/* What a relay needs to know of one JSON-RPC message. Of duplicate keys the last counts. */
#pragma once

#include <stdbool.h>

#include "mcp/token.h"

typedef struct {
    bool is_jsonrpc;  /* It says "jsonrpc": "2.0". */
    bool has_method;  /* As a string. `method` is empty if that is too long. */
    bool has_outcome; /* It has `result` or `error`. */
    bool id_too_long;

    /* Each is empty unless the message has a string or a number there. */
    Token id;
    Token method;
    Token request_id;     /* params.requestId */
    Token progress_token; /* params.progressToken */
    Token offered_token;  /* params._meta.progressToken */
} Envelope;
