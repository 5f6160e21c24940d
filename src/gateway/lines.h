/* A server's output, cut into messages. What is not JSON-RPC is passed over. */
#pragma once

#include "mcp/envelope.h"
#include "net/http_request.h"

typedef struct Lines Lines;

/* `text` has no line break, and is empty if its line was longer than the cap. */
typedef void MessageFunction(void *context, Span text, const Envelope *envelope);

Lines *lines_new(uint64_t max_bytes, MessageFunction *on_message, void *context);
void lines_free(Lines *lines); /* Takes NULL. */

/* May change the bytes. */
void lines_feed(Lines *lines, char *bytes, size_t size);
