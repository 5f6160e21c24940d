#include "cli/output.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

char *output_field(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text_printable(text ? text : "");
}

void output_json_line(const json_t *value)
{
    AUTO_FREE char *text =
        must_have(json_dumps(value, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15)));

    printf("%s\n", text);
}
