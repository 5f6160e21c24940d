#include "packages/answer.h"

#include <poll.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "mcp/rpc_error.h"
#include "mcp/scanner.h"

enum {
    PATIENCE_MS = 2000,
    CHUNK_BYTES = 16 << 10,
};

static bool is_ready(int fd, short event, uint64_t deadline)
{
    struct pollfd source = {.fd = fd, .events = event};
    uint64_t now = clock_now_ms();

    return poll(&source, 1, now < deadline ? (int)(deadline - now) : 0) > 0;
}

static bool answer(const Envelope *message, const RpcError *error, uint64_t deadline)
{
    if (!message->is_jsonrpc || !message->has_method || !message->id.text[0])
        return false;

    AUTO_FREE char *line = rpc_error_line(message->id.text, error);

    return is_ready(STDOUT_FILENO, POLLOUT, deadline) &&
           fd_write_all(STDOUT_FILENO, line, strlen(line)) == 0;
}

static bool answer_chunk(Scanner *scanner, const char *bytes, size_t size, const RpcError *error,
                         uint64_t deadline)
{
    bool has_answered = false;

    for (size_t at = 0, used = 0; at < size; at += used) {
        const char *end = memchr(bytes + at, '\n', size - at);
        size_t length = end ? (size_t)(end - bytes) - at : size - at;

        if (length == 0) {
            scanner_next_line(scanner);
            used = 1;
        } else if (scanner_feed(scanner, bytes + at, length, &used) == SCAN_MESSAGE) {
            has_answered |= answer(scanner_envelope(scanner), error, deadline);
        }
    }
    return has_answered;
}

void answer_client(const Error *failure)
{
    if (isatty(STDIN_FILENO))
        return;

    AUTO_FREE char *text =
        xasprintf("mcpcage: %s%s%s", failure->message, failure->mend[0] ? "; " : "", failure->mend);
    AUTO_FREE char *message = text_printable(text);
    const RpcError error = {.code = RPC_INSTALL_FAILED, .message = message};
    uint64_t deadline = clock_now_ms() + PATIENCE_MS;
    Scanner *scanner = scanner_new();
    char bytes[CHUNK_BYTES];

    for (bool has_answered = false; clock_now_ms() < deadline &&
                                    is_ready(STDIN_FILENO, POLLIN, has_answered ? 0 : deadline);) {
        ssize_t size = read(STDIN_FILENO, bytes, sizeof bytes);

        if (size <= 0)
            break;
        has_answered |= answer_chunk(scanner, bytes, (size_t)size, &error, deadline);
    }
    scanner_free(scanner);
}
