#include "base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/cleanup.h"

char *text_unescape(const char *text, size_t length, size_t *ret_size)
{
    char *plain = xcalloc(length + 1, 1);
    size_t size = 0;

    for (size_t i = 0; i < length; i++) {
        const char *at = text + i;

        if (*at == '%' && i + 2 < length && isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2])) {
            plain[size++] = (char)strtoul((char[]){at[1], at[2], '\0'}, NULL, 16);
            i += 2;
        } else {
            plain[size++] = *at;
        }
    }
    *ret_size = size;
    return plain;
}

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

size_t text_character(const char *text, size_t size, uint32_t *ret_point)
{
    static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;

    if (bytes[0] < 0x80) {
        *ret_point = bytes[0];
        return 1;
    }
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;

    size_t length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t point = bytes[0] & (0x7fU >> length);

    for (size_t i = 1; i < length; i++) {
        if (i == size || (bytes[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (bytes[i] & 0x3f);
    }
    if (point < lowest[length] || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
        return 0;
    *ret_point = point;
    return length;
}

static bool is_control(uint32_t point)
{
    return point < 0x20 || (point >= 0x7f && point < 0xa0);
}

/* A model reads these and a person does not: zero widths, direction marks, variation selectors and
 * tag letters. */
static bool is_control_or_invisible(uint32_t point)
{
    static const uint32_t ranges[][2] = {
        {0xad, 0xad},       {0x34f, 0x34f},   {0x61c, 0x61c},     {0x115f, 0x1160},
        {0x17b4, 0x17b5},   {0x180b, 0x180f}, {0x200b, 0x200f},   {0x2028, 0x202e},
        {0x2060, 0x206f},   {0x3164, 0x3164}, {0xfe00, 0xfe0f},   {0xfeff, 0xfeff},
        {0xffa0, 0xffa0},   {0xfff0, 0xfffb}, {0x1bca0, 0x1bca3}, {0x1d173, 0x1d17a},
        {0xe0000, 0xe0fff},
    };

    for (size_t i = 0; i < ARRAY_LEN(ranges); i++)
        if (point >= ranges[i][0] && point <= ranges[i][1])
            return true;
    return is_control(point);
}

static char *escape_where(const char *text, bool (*is_unfit)(uint32_t point))
{
    const char *text_end = text + strlen(text);
    char *shown = xcalloc(strlen(text) + 1, strlen("\\xNN"));
    char *end = shown;

    while (*text) {
        uint32_t point = 0;
        size_t length = text_character(text, (size_t)(text_end - text), &point);

        if (length && !is_unfit(point)) {
            end = mempcpy(end, text, length);
            text += length;
        } else {
            end += snprintf(end, sizeof "\\xNN", "\\x%02x", (unsigned char)*text++);
        }
    }
    return shown;
}

char *text_printable(const char *text)
{
    return escape_where(text, is_control);
}

char *text_revealed(const char *text)
{
    return escape_where(text, is_control_or_invisible);
}

uint64_t text_hash(uint64_t hash, const void *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}
