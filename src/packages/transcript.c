#include "packages/transcript.h"

#include <limits.h>
#include <poll.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "policy/spec.h"

enum {
    MAX_LINE_BYTES = 64 << 10,
    MAX_LINES = 200,
    MAX_SHOWN_LINES = 200,
    MAX_SHOWN_BYTES = 400,
    REASON_END_BYTES = 360, /* So much of its start, and as much of its end. */
};

/* These speak of the install's own sandbox, or of files that go with it. */
static const char *const NOISE[] = {"A complete log of this run", "Unknown env config",
                                    "is not on your PATH", "Log files were not written", NULL};

/* These are shown, but are never why it failed. */
static const char *const CHATTER[] = {"npm warn",  "npm notice", "Progress: ",  "WARN",
                                      "gyp info",  "at ",        "Downloading", "Downloaded",
                                      "Resolved ", NULL};

void progress_write(void *unused, const char *text, size_t length)
{
    struct pollfd room = {.fd = STDERR_FILENO, .events = POLLOUT};

    (void)unused;
    if (poll(&room, 1, 0) > 0 && room.revents == POLLOUT)
        (void)fd_write_all(STDERR_FILENO, text, length < PIPE_BUF ? length : PIPE_BUF);
}

void progress_say(const char *name, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);

    AUTO_FREE char *safe = text_printable(text);
    AUTO_FREE char *line = xasprintf("mcpcage: %s: %s\n", name, safe);

    progress_write(NULL, line, strlen(line));
}

static bool tells_of_shortage(const char *line)
{
    return strstr(line, strerror(EMFILE)) || strstr(line, "ulimit -n") ||
           strstr(line, strerror(ENOSPC)) || strstr(line, "free some space") ||
           text_equal(line, OUT_OF_MEMORY);
}

static char *cleaned(const Transcript *transcript, const char *line)
{
    AUTO_FREE char *bare = without_credentials(line);

    for (size_t i = 0; i < transcript->secrets->count; i++) {
        const char *secret = transcript->secrets->items[i];

        for (char *at = bare; (at = strstr(at, secret)); at += strlen("***")) {
            memmove(at + strlen("***"), at + strlen(secret), strlen(at + strlen(secret)) + 1);
            memset(at, '*', strlen("***"));
        }
    }
    return text_printable(bare);
}

void transcript_finish(Transcript *transcript)
{
    AUTO_FREE char *raw = TAKE_PTR(transcript->partial);
    const char *start = raw ? raw + strspn(raw, " \t") : "";
    StrList *lines = &transcript->lines;

    for (const char *const *noise = NOISE; *noise; noise++)
        if (strstr(start, *noise))
            return;
    /* What the step's supervisor says is taken from its log, unless it lacked the means for one. */
    if (!*start || (text_starts_with(start, "mcpcage: ") && !tells_of_shortage(start)))
        return;
    if (lines->count == MAX_LINES) {
        char **middle = lines->items + MAX_LINES / 2;

        free(*middle);
        memmove(middle, middle + 1, MAX_LINES / 2 * sizeof *middle);
        lines->count--;
    }
    strlist_take(lines, cleaned(transcript, start));
    if (transcript->name && transcript->shown++ < MAX_SHOWN_LINES)
        progress_say(transcript->name, "| %.*s", MAX_SHOWN_BYTES, lines->items[lines->count - 1]);
}

void transcript_add(Transcript *transcript, const char *bytes, size_t size)
{
    for (size_t at = 0; at < size; at++) {
        size_t start = at;

        while (at < size && bytes[at] != '\n' && bytes[at] != '\r')
            at++;

        const char *before = transcript->partial ?: "";

        if (strlen(before) < MAX_LINE_BYTES) {
            char *longer = xasprintf("%s%.*s", before, (int)(at - start), bytes + start);

            free(transcript->partial);
            transcript->partial = longer;
        }
        if (at < size)
            transcript_finish(transcript);
    }
}

bool transcript_has(const Transcript *transcript, const char *part)
{
    for (size_t i = 0; i < transcript->lines.count; i++)
        if (strcasestr(transcript->lines.items[i], part))
            return true;
    return false;
}

static bool is_chatter(const char *line)
{
    if (strstr(line, "ENOSPC") || strstr(line, "EDQUOT"))
        return false;
    for (const char *const *start = CHATTER; *start; start++)
        if (text_starts_with(line, *start))
            return true;
    return false;
}

char *transcript_reason(const Transcript *transcript)
{
    AUTO_STRLIST StrList telling = {0};

    for (size_t i = 0; i < transcript->lines.count; i++) {
        const char *line = transcript->lines.items[i];

        if (text_starts_with(line, "npm error"))
            line += strlen("npm error") + strspn(line + strlen("npm error"), " ");
        if (*line && !is_chatter(line))
            strlist_add(&telling, line);
    }

    AUTO_FREE char *all = strlist_join(&telling, " | ");
    size_t length = strlen(all);

    if (length <= 2 * (size_t)REASON_END_BYTES)
        return TAKE_PTR(all);

    AUTO_FREE char *ends =
        xasprintf("%.*s ... %s", REASON_END_BYTES, all, all + length - REASON_END_BYTES);

    return text_printable(ends); /* A cut may have split a character. */
}

void transcript_clear(Transcript *transcript)
{
    strlist_clear(&transcript->lines);
    free(transcript->partial);
    transcript->partial = NULL;
}
