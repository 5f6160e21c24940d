/* A stateless request repeats parts of its body in headers, for proxies to go by. So that no proxy
 * is misled, the two must agree. */
#pragma once

#include "gateway/post.h"

/* Whether a POST is of the stateless era, by its header or its body. */
bool mirror_claims_stateless(const HttpCall *call, const Post *post);

/* Checks a request's _meta and its headers. `tools` is what mirror_learn has filled. */
bool mirror_check(const HttpCall *call, const Message *request, const json_t *tools,
                  Refusal *refusal);

/* Notes from a result of tools/list which arguments each tool wants repeated. */
void mirror_learn(json_t *tools, Span result);

#define MCP_META(key) "io.modelcontextprotocol/" key
#define FIRST_STATELESS_VERSION "2026-07-28"
