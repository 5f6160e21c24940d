/* A libFuzzer target for what reads a server's bytes. From the top folder:
 *
 *   clang -g -O1 -D_GNU_SOURCE -Isrc -fsanitize=fuzzer,address,undefined -o build/fuzz_stream \
 *       tests/unit/mcp/fuzz_stream.c src/mcp/[a-z]*.c src/base/{alloc,json,text,units}.c \
 *       -ljansson -levent_core
 *   build/fuzz_stream -dict=tests/unit/mcp/fuzz_stream.dict -max_total_time=60 */
#include "filtering.h"
#include "oracle.h"

int fuzz_one(const uint8_t *data, size_t size) __asm__("LLVMFuzzerTestOneInput");

static void require(bool holds)
{
    if (!holds)
        abort();
}

static bool is_late(const json_t *message)
{
    const json_t *id = json_object_get(message, "id");

    return json_number_value(id) == 1 &&
           (json_object_get(message, "result") || json_object_get(message, "error"));
}

static void check_filter(const char *bytes, size_t size, size_t piece, bool is_json_line)
{
    Filtering before = filtering_begin(false);
    Filtering after = filtering_begin(true);

    filtering_feed(&before, bytes, size, piece);
    require(evbuffer_get_length(before.out) == size &&
            memcmp(evbuffer_pullup(before.out, -1), bytes, size) == 0);
    filtering_feed(&after, bytes, size, piece);
    filtering_feed(&after, "\n", 1, 1);

    size_t left = evbuffer_get_length(after.out);

    if (is_json_line && left > 0) {
        const char *text = (const char *)evbuffer_pullup(after.out, -1);
        AUTO_JSON json_t *passed = json_loadb(text, left, JSON_ALLOW_NUL, NULL);

        require(passed && !is_late(passed));
        for (size_t i = 0; i < json_array_size(passed); i++)
            require(!is_late(json_array_get(passed, i)));
    }
    filtering_end(&before);
    filtering_end(&after);
}

int fuzz_one(const uint8_t *data, size_t size)
{
    static Scanned scanned;

    if (size < 2)
        return 0;

    size_t piece = (size_t)data[0] + 1;
    const char *bytes = (const char *)data + 1;
    size_t length = size - 1;

    /* Jansson steps over a NUL that follows a number or a word. */
    AUTO_JSON json_t *parsed =
        memchr(bytes, '\0', length) ? NULL : json_loadb(bytes, length, JSON_ALLOW_NUL, NULL);

    scan_line(bytes, length, piece, &scanned);
    require(!parsed || length > TOKEN_MAX / 3 || scan_agrees(&scanned, parsed));
    check_filter(bytes, length, piece, parsed && !memchr(bytes, '\n', length));
    return 0;
}
