/* Building JSON with Jansson, without an allocation check at every step. */
#pragma once

#include <jansson.h>

static inline void json_release(json_t **value)
{
    json_decref(*value);
}

#define AUTO_JSON __attribute__((cleanup(json_release)))

json_t *json_new_object(void);
json_t *json_new_array(void);

/* A string of any bytes, with those that JSON cannot hold escaped as \xNN; null for NULL. */
json_t *json_text(const char *text);

/* A member that is a string, or else "". `object` may be NULL. */
static inline const char *json_string_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key)) ?: "";
}

/* Both take over `value`. */
void json_put(json_t *object, const char *key, json_t *value);
void json_push(json_t *array, json_t *value);

/* Compact, on one line, with a newline at its end. The caller frees it. */
char *json_line(const json_t *value);
