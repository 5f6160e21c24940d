/* A libFuzzer target for the config editor. From the top folder, after a build:
 *
 *   clang -g -O1 -D_GNU_SOURCE -Isrc -fsanitize=fuzzer,address,undefined -o build/fuzz_config_edit
 * \
 *       tests/unit/learn/fuzz_config_edit.c src/learn/{changes,config_edit,pieces,splice}.c \
 *       build/src/policy/libpolicy.a build/src/base/libbase.a -ljansson -lyaml
 *   mkdir build/corpus && cp examples/config.yaml build/corpus
 *   build/fuzz_config_edit -max_len=1000 -max_total_time=60 build/corpus */
#include <stdint.h>
#include <string.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "learn/config_edit.h"
#include "policy/yaml_text.h"

int fuzz_one(const uint8_t *data, size_t size) __asm__("LLVMFuzzerTestOneInput");

int fuzz_one(const uint8_t *data, size_t size)
{
    AUTO_JSON json_t *changes =
        yaml_pack("{s[ss] ss s[s] s[s]}", "filesystem.read", "/a", "~/b c", "network.mode", "none",
                  "network.allowedPorts", "1", "env", "A");
    AUTO_FREE char *bytes = memcpy(xcalloc(size + 1, 1), data, size);
    ConfigText once = {0};
    ConfigText twice = {0};
    Error err;

    if (config_edit(&(ConfigText){bytes, size}, "file", "notes", changes, &once, &err) < 0)
        return 0;
    if (config_edit(&once, "file", "notes", changes, &twice, &err) < 0 || once.size != twice.size ||
        memcmp(once.bytes, twice.bytes, once.size) != 0)
        abort();
    free(once.bytes);
    free(twice.bytes);
    return 0;
}
