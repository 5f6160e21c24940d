/* Checks the scanner against Jansson. */
#pragma once

#include "base/json.h"
#include "scan.h"

enum {
    SCAN_PADDING =
        40 /* The fast path leaves the end of a piece alone, so spaces lead it further. */
};

static inline bool token_agrees(const Token *token, const json_t *value)
{
    if (!json_is_string(value) && !json_is_number(value))
        return !*token->text;

    AUTO_JSON json_t *read = json_loads(token->text, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);

    if (json_is_real(value))
        return json_is_number(read) && json_number_value(read) == json_real_value(value);
    return json_equal(read, value);
}

static inline bool envelope_agrees(const Envelope *envelope, const json_t *message)
{
    const json_t *version = json_object_get(message, "jsonrpc");
    const json_t *method = json_object_get(message, "method");
    const json_t *params = json_object_get(message, "params");
    const json_t *meta = json_object_get(params, "_meta");

    return envelope->is_jsonrpc == (json_string_length(version) == 3 &&
                                    text_equal(json_string_value(version), "2.0")) &&
           envelope->has_method == json_is_string(method) &&
           envelope->has_outcome ==
               (json_object_get(message, "result") || json_object_get(message, "error")) &&
           token_agrees(&envelope->method, method) &&
           token_agrees(&envelope->id, json_object_get(message, "id")) &&
           token_agrees(&envelope->request_id, json_object_get(params, "requestId")) &&
           token_agrees(&envelope->progress_token, json_object_get(params, "progressToken")) &&
           token_agrees(&envelope->offered_token, json_object_get(meta, "progressToken"));
}

/* `parsed` is Jansson's reading of the same line, in which no token is too long to keep. */
static inline bool scan_agrees(const Scanned *scanned, const json_t *parsed)
{
    size_t found = 0;

    if (!scanned->may_be_json || scanned->is_lone != json_is_object(parsed))
        return false;
    if (scanned->is_lone)
        return scanned->count == 1 && envelope_agrees(&scanned->messages[0], parsed);
    for (size_t i = 0; i < json_array_size(parsed) && found < SCANNED_MAX; i++) {
        const json_t *item = json_array_get(parsed, i);

        if (json_is_object(item) &&
            (found == scanned->count || !envelope_agrees(&scanned->messages[found++], item)))
            return false;
    }
    return found == scanned->count;
}

static inline bool envelopes_are_equal(const Envelope *a, const Envelope *b)
{
    return a->is_jsonrpc == b->is_jsonrpc && a->has_method == b->has_method &&
           a->has_outcome == b->has_outcome && a->id_too_long == b->id_too_long &&
           text_equal(a->id.text, b->id.text) && text_equal(a->method.text, b->method.text) &&
           text_equal(a->request_id.text, b->request_id.text) &&
           text_equal(a->progress_token.text, b->progress_token.text) &&
           text_equal(a->offered_token.text, b->offered_token.text);
}

/* Two readings of one line, which need not be JSON. */
static inline bool scans_are_equal(const Scanned *a, const Scanned *b)
{
    if (a->count != b->count || a->may_be_json != b->may_be_json || a->is_lone != b->is_lone)
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (!envelopes_are_equal(&a->messages[i], &b->messages[i]))
            return false;
    return true;
}

/* Jansson refuses some valid JSON: huge numbers, half a surrogate pair, and a NUL in a key. */
static inline bool is_refused_for_a_value(const json_error_t *error)
{
    return json_error_code(error) == json_error_numeric_overflow ||
           json_error_code(error) == json_error_null_byte_in_key || strstr(error->text, "Unicode");
}
