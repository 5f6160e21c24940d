/* The editor of the config file, which `learn` and `wrap` use. */
#include "learn/config_edit.h"
#include "fuzz.h"
#include "policy/yaml_text.h"

static bool config_text_equal(const ConfigText *a, const ConfigText *b)
{
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

/* The editor checks its own result against the old file, so a second edit is the test of that: it
 * must find every change made. */
static void check_edit(Span input)
{
    AUTO_FREE char *item = input_text(input_cut(&input, '\n'));
    AUTO_JSON json_t *changes =
        yaml_pack("{s[so] ss s[s] s[s]}", "filesystem.read", "/a", json_text(item), "network.mode",
                  "none", "network.allowedPorts", "1", "env", "A");
    AUTO_FREE char *bytes = input_bytes(input);
    ConfigText once = {0};
    ConfigText twice = {0};
    Error err;

    if (config_edit(&(ConfigText){bytes, input.length}, "file", "notes", changes, &once, &err) < 0)
        return;
    require(config_edit(&once, "file", "notes", changes, &twice, &err) == 0);
    require(config_text_equal(&once, &twice));
    free(once.bytes);
    free(twice.bytes);
}

const FuzzPart fuzz_parts[] = {{'e', check_edit}, {0}};
