#include "plan/configs.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/json.h"
#include "base/path.h"

enum {
    MAX_RECORD = 4 << 20
};

void configs_read(const char *store, StrList *paths)
{
    AUTO_FREE char *file = path_join(store, CONFIGS_RECORD);
    AUTO_FREE char *text = NULL;
    Error ignored;

    if (file_read(AT_FDCWD, file, MAX_RECORD, &text, NULL, &ignored) < 0)
        return;

    AUTO_JSON json_t *record = json_loads(text, 0, NULL);
    const json_t *list = json_object_get(record, "paths");

    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_is_string(json_array_get(list, i)))
            strlist_add(paths, json_string_value(json_array_get(list, i)));
}
