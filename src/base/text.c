#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t tail = strlen(suffix);

    return length >= tail && text_equal(text + length - tail, suffix);
}

bool text_is_one_of(const char *text, const char *const *list)
{
    for (; *list; list++)
        if (text_equal(text, *list))
            return true;
    return false;
}

bool text_copy(char *buffer, size_t size, const char *text)
{
    return text_format(buffer, size, "%s", text);
}

bool text_format(char *buffer, size_t size, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    int length = vsnprintf(buffer, size, format, args);
    va_end(args);
    return length >= 0 && (size_t)length < size;
}

/* The length of the printable UTF-8 character at `bytes`, or 0 if there is none. */
static size_t printable_length(const unsigned char *bytes)
{
    /* For two bytes the lowest is 0xa0, which also leaves out the C1 control codes. */
    static const uint32_t lowest[] = {0, 0, 0xa0, 0x800, 0x10000};

    if (bytes[0] < 0x80)
        return bytes[0] >= 0x20 && bytes[0] != 0x7f;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;

    size_t length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t point = bytes[0] & (0x7fU >> length);

    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (bytes[i] & 0x3f);
    }
    if (point < lowest[length] || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
        return 0;
    return length;
}

char *text_printable(const char *text)
{
    char *shown = xcalloc(strlen(text) + 1, strlen("\\xNN"));
    char *end = shown;

    while (*text) {
        size_t length = printable_length((const unsigned char *)text);

        if (length) {
            end = mempcpy(end, text, length);
            text += length;
        } else {
            end += snprintf(end, sizeof "\\xNN", "\\x%02x", (unsigned char)*text++);
        }
    }
    return shown;
}

uint64_t text_hash(uint64_t hash, const void *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}
