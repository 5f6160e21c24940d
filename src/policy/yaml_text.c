#include "policy/yaml_text.h"

#include <ctype.h>
#include <stdio.h>
#include <yaml.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

#define PLAIN_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./-"

json_t *yaml_string(const char *text)
{
    return must_have(json_string_nocheck(text));
}

json_t *yaml_pack(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    json_t *value = json_vpack_ex(NULL, 0, format, args);
    va_end(args);
    return must_have(value);
}

/* Kubernetes reads YAML 1.1, in which these words, and much that starts with a digit, are no text.
 */
bool yaml_may_be_plain(const char *text)
{
    static const char *const words[] = {"y",   "n",    "yes",   "no",  "on",
                                        "off", "true", "false", "null"};

    for (size_t i = 0; i < ARRAY_LEN(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return false;
    return (isalpha((unsigned char)text[0]) || text[0] == '/') &&
           !text[strspn(text, PLAIN_LETTERS)];
}

static yaml_scalar_style_t style_of(const char *text)
{
    bool has_odd_break = strchr(text, '\r') || strstr(text, "\xc2\x85") || strstr(text, "\u2028") ||
                         strstr(text, "\u2029");

    if (yaml_may_be_plain(text))
        return YAML_PLAIN_SCALAR_STYLE;
    /* A whole file. */
    if (isalpha((unsigned char)text[0]) && text_ends_with(text, "\n") &&
        !text_ends_with(text, "\n\n") && !has_odd_break)
        return YAML_LITERAL_SCALAR_STYLE;
    return YAML_DOUBLE_QUOTED_SCALAR_STYLE;
}

static bool emit_scalar(yaml_emitter_t *emitter, const char *text, yaml_scalar_style_t style)
{
    yaml_event_t event;

    return yaml_scalar_event_initialize(&event, NULL, NULL, (yaml_char_t *)text, -1, 1, 1, style) &&
           yaml_emitter_emit(emitter, &event);
}

static bool emit_value(yaml_emitter_t *emitter, const json_t *value);

static bool emit_map(yaml_emitter_t *emitter, const json_t *map) // NOLINT(misc-no-recursion)
{
    yaml_event_t event;
    const char *key = NULL;
    json_t *value = NULL;

    if (!yaml_mapping_start_event_initialize(&event, NULL, NULL, 1, YAML_BLOCK_MAPPING_STYLE) ||
        !yaml_emitter_emit(emitter, &event))
        return false;
    json_object_foreach((json_t *)map, key, value)
    {
        if (!emit_scalar(emitter, key, style_of(key)) || !emit_value(emitter, value))
            return false;
    }
    return yaml_mapping_end_event_initialize(&event) && yaml_emitter_emit(emitter, &event);
}

static bool emit_list(yaml_emitter_t *emitter, const json_t *list) // NOLINT(misc-no-recursion)
{
    yaml_event_t event;

    if (!yaml_sequence_start_event_initialize(&event, NULL, NULL, 1, YAML_BLOCK_SEQUENCE_STYLE) ||
        !yaml_emitter_emit(emitter, &event))
        return false;
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!emit_value(emitter, json_array_get(list, i)))
            return false;
    return yaml_sequence_end_event_initialize(&event) && yaml_emitter_emit(emitter, &event);
}

static bool emit_value(yaml_emitter_t *emitter, const json_t *value) // NOLINT(misc-no-recursion)
{
    if (json_is_object(value))
        return emit_map(emitter, value);
    if (json_is_array(value))
        return emit_list(emitter, value);
    if (json_is_string(value))
        return emit_scalar(emitter, json_string_value(value), style_of(json_string_value(value)));

    AUTO_FREE char *text = must_have(json_dumps(value, JSON_ENCODE_ANY));

    return emit_scalar(emitter, text, YAML_PLAIN_SCALAR_STYLE);
}

static bool emit_document(yaml_emitter_t *emitter, const json_t *root)
{
    yaml_event_t event;

    return yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING) &&
           yaml_emitter_emit(emitter, &event) &&
           yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1) &&
           yaml_emitter_emit(emitter, &event) && emit_value(emitter, root) &&
           yaml_document_end_event_initialize(&event, 1) && yaml_emitter_emit(emitter, &event) &&
           yaml_stream_end_event_initialize(&event) && yaml_emitter_emit(emitter, &event);
}

char *yaml_text(const json_t *root)
{
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    FILE *stream = must_have(open_memstream(&text, &size));
    yaml_emitter_t emitter;

    if (!yaml_emitter_initialize(&emitter))
        out_of_memory();
    yaml_emitter_set_output_file(&emitter, stream);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_width(&emitter, -1);

    errno = 0; /* libyaml fails alike for bad UTF-8 and for want of memory. */

    bool is_whole = emit_document(&emitter, root);

    if (!is_whole && errno == ENOMEM)
        out_of_memory();

    yaml_emitter_delete(&emitter);
    if (fclose(stream) != 0 || !text)
        out_of_memory();
    return is_whole ? TAKE_PTR(text) : NULL;
}
