/* Reading hostile binary messages. A read past the end gives zeros and sets `failed`, which stays
 * set, so a parser may check once after several reads. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const uint8_t *bytes;
    size_t size; /* What is left. */
    bool failed;
} Reader;

/* The next `size` bytes, as a reader of their own. */
static inline Reader read_bytes(Reader *reader, size_t size)
{
    Reader part = {reader->bytes, size, false};

    if (reader->failed || size > reader->size) {
        *reader = (Reader){reader->bytes, 0, true};
        return *reader;
    }
    reader->bytes += size;
    reader->size -= size;
    return part;
}

/* A big-endian number of up to four bytes. */
static inline uint32_t read_number(Reader *reader, size_t width)
{
    Reader part = read_bytes(reader, width);
    uint32_t number = 0;

    for (size_t i = 0; i < part.size; i++)
        number = number << 8 | part.bytes[i];
    return number;
}

/* A length of `width` bytes, and then that many bytes. */
static inline Reader read_counted(Reader *reader, size_t width)
{
    return read_bytes(reader, read_number(reader, width));
}
