/* Writing YAML that every reader takes the same way. */
#pragma once

#include <stdbool.h>

#include "base/json.h"

/* Whether `text` needs no quotes, in any style. */
bool yaml_may_be_plain(const char *text);

/* The string `text`, byte for byte. If that is not UTF-8, a document that holds it is refused. */
json_t *yaml_string(const char *text);

/* json_pack, which cannot fail. It takes over what is given for "o". */
json_t *yaml_pack(const char *format, ...);

/* One document, ending in a line break. NULL if it holds a string that is not UTF-8. */
char *yaml_text(const json_t *root);
