/* A libFuzzer target: whatever can be read must come back identical from wrap and unwrap, and must
 * still be readable after unwrap alone. From the top folder, after scripts/build:
 *
 *   clang -g -O1 -D_GNU_SOURCE -Isrc -fsanitize=fuzzer,address,undefined -o build/fuzz_client_file
 * \
 *       tests/unit/clients/fuzz_client_file.c
 * src/clients/{catalog,entry,jsonc,rewrite,toml*,tree}.c \ build/src/policy/libpolicy.a
 * build/src/base/libbase.a -ljansson -lyaml mkdir -p build/corpus build/fuzz_client_file
 * -max_len=900 -max_total_time=60 build/corpus tests/fixtures/clients */
#include "base/alloc.h"
#include "base/cleanup.h"
#include "round_trip.h"

int fuzz_one(const uint8_t *data, size_t size) __asm__("LLVMFuzzerTestOneInput");

int fuzz_one(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = memcpy(xcalloc(size + 1, 1), data, size);

    for (const Client *client = clients; client < clients + client_count; client++) {
        AUTO_FREE char *wrapped = rewrite_all(client, text, size, true);

        if (!wrapped)
            continue;

        AUTO_FREE char *back = rewrite_all(client, wrapped, strlen(wrapped), false);
        AUTO_FREE char *bare = rewrite_all(client, text, size, false);
        AUTO_FREE char *again = rewrite_all(client, bare, strlen(bare), true);

        if (!back || !text_equal(back, text) || !again)
            abort();
    }
    return 0;
}
