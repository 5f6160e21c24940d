#include "base/json.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

json_t *json_new_object(void)
{
    return must_have(json_object());
}

json_t *json_new_array(void)
{
    return must_have(json_array());
}

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();

    json_t *valid = json_string(text);

    if (valid)
        return valid;

    AUTO_FREE char *escaped = text_printable(text);

    return must_have(json_string(escaped));
}

void json_put(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) < 0)
        out_of_memory();
}

void json_push(json_t *array, json_t *value)
{
    if (json_array_append_new(array, value) < 0)
        out_of_memory();
}

char *json_line(const json_t *value)
{
    AUTO_FREE char *text =
        must_have(json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)));

    return xasprintf("%s\n", text);
}
