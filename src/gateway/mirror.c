#include "gateway/mirror.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "mcp/json_span.h"

enum {
    TOOLS_MAX = 512,
    HEADERS_PER_TOOL_MAX = 16,
    DEPTH_MAX = 6,
    NAME_MAX_BYTES = 140,
    STEPS_PER_LIST_MAX = 50000, /* Tools and properties, so that no list holds up the gateway. */
};

#define BASE64_START "=?base64?"
#define BASE64_END "?="

static Span claimed_version(const Message *message)
{
    return json_span_get(json_span_get(message->params, "_meta"), MCP_META("protocolVersion"));
}

bool mirror_claims_stateless(const HttpCall *call, const Post *post)
{
    const char *version = http_header(call, "MCP-Protocol-Version");

    for (size_t i = 0; i < post->count; i++)
        if (claimed_version(&post->items[i]).length)
            return true;
    /* Within a session, an unknown version is that era's error. */
    return version && strcmp(version, FIRST_STATELESS_VERSION) >= 0 &&
           !http_header(call, "Mcp-Session-Id");
}

/* In place. Takes only the one padded spelling. Returns the length, or -1. */
static ssize_t decode_base64(char *text, size_t length)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    size_t size = 0;
    unsigned bits = 0;

    if (length % 4)
        return -1;
    for (int padding = 0; padding < 2 && length && text[length - 1] == '='; padding++)
        length--;
    for (size_t i = 0; i < length; i++) {
        const char *digit = strchr(digits, text[i]);

        if (!digit)
            return -1;
        bits = (bits << 6 | (unsigned)(digit - digits)) & 0xffff;
        if (i % 4)
            text[size++] = (char)(bits >> (6 - 2 * (i % 4)));
    }
    return (ssize_t)size;
}

static bool number_agrees(const char *text, const json_t *value)
{
    char *end = NULL;

    return *text && !text[strspn(text, "-.0123456789")] &&
           strtod(text, &end) == json_number_value(value) && !*end;
}

static bool header_agrees(const char *header, Span span)
{
    AUTO_JSON json_t *value = json_span_scalar(span, 6 * (size_t)HTTP_HEAD_MAX);

    if (!header || !value)
        return false;
    for (const char *at = header; *at; at++)
        if ((unsigned char)*at > '~')
            return false;

    size_t wrapping = strlen(BASE64_START BASE64_END);
    bool is_encoded = strlen(header) >= wrapping && text_starts_with(header, BASE64_START) &&
                      text_ends_with(header, BASE64_END);
    AUTO_FREE char *text = xstrdup(header + (is_encoded ? strlen(BASE64_START) : 0));
    ssize_t length =
        is_encoded ? decode_base64(text, strlen(header) - wrapping) : (ssize_t)strlen(text);

    if (length < 0)
        return false;
    text[length] = '\0';
    if (json_is_string(value))
        return json_string_length(value) == (size_t)length &&
               memcmp(json_string_value(value), text, (size_t)length) == 0;
    if (json_is_number(value))
        return number_agrees(text, value);
    return text_equal(text, json_is_true(value) ? "true" : "false");
}

static bool mismatch(const HttpCall *call, const char *header, Refusal *refusal)
{
    return decline(refusal, 400, RPC_HEADER_MISMATCH, "the header %s %s", header,
                   http_header(call, header) ? "does not match the body" : "is missing");
}

/* `path` is an array of keys. */
static bool check_argument(const HttpCall *call, const char *name, Span value, const json_t *path,
                           Refusal *refusal)
{
    AUTO_FREE char *header = xasprintf("Mcp-Param-%s", name);

    for (size_t i = 0; i < json_array_size(path); i++) {
        const char *key = json_string_value(json_array_get(path, i));

        if (json_span_repeats(value, key))
            return mismatch(call, header, refusal);
        value = json_span_get(value, key);
    }

    bool is_absent = value.length == 0 || span_is(value, "null");

    return (is_absent ? !http_header(call, header)
                      : header_agrees(http_header(call, header), value)) ||
           mismatch(call, header, refusal);
}

static bool check_arguments(const HttpCall *call, Span params, const json_t *tools,
                            Refusal *refusal)
{
    AUTO_JSON json_t *name = json_span_scalar(json_span_get(params, "name"), NAME_MAX_BYTES);
    json_t *paths = json_is_string(name) ? json_object_get(tools, json_string_value(name)) : NULL;
    const char *header;
    const json_t *path;

    json_object_foreach(
        paths, header, path) if (!check_argument(call, header, params, path, refusal)) return false;
    return true;
}

static bool check_name(const HttpCall *call, const Message *request, Refusal *refusal)
{
    static const char *const sources[][2] = {
        {"tools/call", "name"},  {"prompts/get", "name"},    {"resources/read", "uri"},
        {"tasks/get", "taskId"}, {"tasks/update", "taskId"}, {"tasks/cancel", "taskId"},
    };

    for (size_t i = 0; i < ARRAY_LEN(sources); i++)
        if (envelope_calls(&request->envelope, sources[i][0]) &&
            (json_span_repeats(request->params, sources[i][1]) ||
             !header_agrees(http_header(call, "Mcp-Name"),
                            json_span_get(request->params, sources[i][1]))))
            return mismatch(call, "Mcp-Name", refusal);
    return true;
}

bool mirror_check(const HttpCall *call, const Message *request, const json_t *tools,
                  Refusal *refusal)
{
    Span meta = json_span_get(request->params, "_meta");
    Span version = json_span_get(meta, MCP_META("protocolVersion"));
    const char *version_header = http_header(call, "MCP-Protocol-Version");
    const char *method_header = http_header(call, "Mcp-Method");

    if (!json_span_begins(version, '"') ||
        !json_span_begins(json_span_get(meta, MCP_META("clientCapabilities")), '{'))
        return decline(refusal, 400, RPC_INVALID_PARAMS, "params._meta must have %s and %s",
                       MCP_META("protocolVersion"), MCP_META("clientCapabilities"));
    if (!version_header || !json_span_is(version, version_header))
        return mismatch(call, "MCP-Protocol-Version", refusal);
    if (!method_header || !envelope_calls(&request->envelope, method_header))
        return mismatch(call, "Mcp-Method", refusal);
    return check_name(call, request, refusal) &&
           (!envelope_calls(&request->envelope, "tools/call") ||
            check_arguments(call, request->params, tools, refusal));
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by DEPTH_MAX.
static void find_headers(Span schema, const json_t *path, json_t *paths, size_t *steps)
{
    Span properties = json_span_get(schema, "properties");

    for (Span key, property = {0};
         ++*steps < STEPS_PER_LIST_MAX && span_next_member(properties, &key, &property);) {
        AUTO_JSON json_t *name = json_span_scalar(key, NAME_MAX_BYTES);
        AUTO_JSON json_t *header =
            json_span_scalar(json_span_get(property, "x-mcp-header"), NAME_MAX_BYTES);

        if (!json_is_string(name) || json_object_size(paths) == HEADERS_PER_TOOL_MAX)
            continue;

        AUTO_JSON json_t *longer = must_have(json_deep_copy(path));

        json_push(longer, json_incref(name));
        if (json_is_string(header))
            json_put(paths, json_string_value(header), json_incref(longer));
        else if (json_array_size(longer) <= DEPTH_MAX)
            find_headers(property, longer, paths, steps);
    }
}

static void learn_tool(json_t *tools, Span tool, size_t *steps)
{
    static const char mark[] = "x-mcp-header";
    AUTO_JSON json_t *name = json_span_scalar(json_span_get(tool, "name"), NAME_MAX_BYTES);

    if (!json_is_string(name))
        return;
    (void)json_object_del(tools, json_string_value(name));
    if (json_object_size(tools) == TOOLS_MAX || !memmem(tool.text, tool.length, mark, strlen(mark)))
        return;

    AUTO_JSON json_t *start = must_have(json_pack("[s]", "arguments"));
    json_t *paths = json_new_object();

    find_headers(json_span_get(tool, "inputSchema"), start, paths, steps);
    json_put(tools, json_string_value(name), paths);
}

void mirror_learn(json_t *tools, Span result)
{
    Span list = json_span_get(result, "tools");
    size_t steps = 0;

    for (Span tool = {0}; ++steps < STEPS_PER_LIST_MAX && span_next(list, &tool);)
        learn_tool(tools, tool, &steps);
}
