/* A libFuzzer target for what reads clients' bodies and servers' lines. From the top folder:
 *
 *   clang -g -O1 -D_GNU_SOURCE -Isrc -fsanitize=fuzzer,address,undefined -o build/fuzz_messages \
 *       tests/unit/gateway/fuzz_messages.c src/gateway/{lines,mirror,post,refusal}.c \
 *       src/mcp/{json_span,scalar,scanner,token}.c -Wl,--start-group $(find build/src -name
 * 'lib*.a') \ -Wl,--end-group -ljansson -levent_core build/fuzz_messages
 * -dict=tests/unit/mcp/fuzz_stream.dict -max_len=600 -max_total_time=60 */
#include "base/alloc.h"
#include "base/cleanup.h"
#include "gateway/lines.h"
#include "gateway/mirror.h"
#include "mcp/json_span.h"

int fuzz_one(const uint8_t *data, size_t size) __asm__("LLVMFuzzerTestOneInput");

static void require(bool holds)
{
    if (!holds)
        abort();
}

/* Whatever passes is one line, and has the id that we give it. */
static void check_message(void *context, Span text, const Envelope *envelope)
{
    Span id = json_span_get(text, "id");
    Envelope again;

    (void)context;
    if (text.length == 0)
        return;
    require(!memchr(text.text, '\n', text.length) && !memchr(text.text, '\r', text.length));
    require(id.length || !envelope->id.text[0]);

    AUTO_FREE char *edited = json_span_edit(text, (JsonEdit){id, "\"ours\""}, (JsonEdit){0});

    require(envelope_read(span_of(edited), &again));
    require(!id.length || strcmp(again.id.text, "\"ours\"") == 0);
}

/* Jansson refuses some JSON for its values, and nothing that we accept for its syntax. */
static void check_syntax(Span text)
{
    json_error_t error;
    AUTO_JSON json_t *tree = json_loadb(text.text, text.length, JSON_ALLOW_NUL, &error);

    require(tree || json_error_code(&error) != json_error_invalid_syntax ||
            strstr(error.text, "Unicode"));
}

int fuzz_one(const uint8_t *data, size_t size)
{
    AUTO_FREE char *bytes = memcpy(xcalloc(size + 1, 1), data, size);
    AUTO_JSON json_t *tools = json_new_object();
    Lines *lines = lines_new(400, check_message, NULL);
    Post post = {0};
    Refusal refusal;

    mirror_learn(tools, (Span){(const char *)data, size});
    lines_feed(lines, bytes, size);
    lines_free(lines);
    memcpy(bytes, data, size);
    if (post_read(bytes, size, &post, &refusal)) {
        check_syntax((Span){(const char *)data, size});
        for (size_t i = 0; i < post.count; i++)
            check_message(NULL, post.items[i].text, &post.items[i].envelope);
    }
    post_clear(&post);
    return 0;
}
