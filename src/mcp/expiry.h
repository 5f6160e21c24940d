/* Why a request or a server was given up on, worded for the client and for the user. */
#pragma once

#include <stdint.h>

#include "base/notice.h"
#include "mcp/rpc_error.h"
#include "mcp/session.h"

/* `error` and `notice` point into it, so it must not be copied. */
typedef struct {
    RpcError error;
    Notice notice;
    char cause[320], mend[128], message[512];
} Expiry;

void expiry_of_startup(Expiry *expiry, uint64_t startup_ms, uint64_t reached_ms);
void expiry_of_lifetime(Expiry *expiry, uint64_t lifetime_ms, uint64_t reached_ms);
void expiry_of_request(Expiry *expiry, uint64_t request_ms, const DueRequest *due);
void expiry_clear(Expiry *expiry);
