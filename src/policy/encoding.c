#include "policy/encoding.h"

#include <iconv.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

/* Without a mark, the first character is ASCII, so its zero bytes tell. */
const char *text_wide_encoding(const char *bytes, size_t size)
{
    if (size >= 4 && !bytes[0] && !bytes[1])
        return "UTF-32BE";
    if (size >= 4 && !bytes[2] && !bytes[3])
        return "UTF-32LE";
    if (size >= 2 && (!bytes[0] || memcmp(bytes, "\xfe\xff", 2) == 0))
        return "UTF-16BE";
    if (size >= 2 && (!bytes[1] || memcmp(bytes, "\xff\xfe", 2) == 0))
        return "UTF-16LE";
    return NULL;
}

int text_convert(const char *from, const char *to, const char *bytes, size_t *size, char **ret,
                 Error *err)
{
    iconv_t converter = iconv_open(to, from);
    size_t room = 4 * *size; /* Enough for any character. */
    AUTO_FREE char *out = xcalloc(room + 1, 1);
    char *in = (char *)bytes;
    char *end = out;

    if ((intptr_t)converter == -1)
        return error_errno(err, "it is in %s, which this host cannot convert", from);

    size_t result = iconv(converter, &in, size, &end, &room);

    (void)iconv_close(converter);
    if (result == (size_t)-1)
        return error_set(err, EILSEQ, "it is not text, or is damaged %s", from);
    *size = (size_t)(end - out);
    *ret = TAKE_PTR(out);
    return 0;
}

int text_decode(const char *bytes, size_t size, char **ret, Error *err)
{
    const char *encoding = text_wide_encoding(bytes, size);
    AUTO_FREE char *text = NULL;

    if (!encoding)
        text = memcpy(xcalloc(size + 1, 1), bytes, size);
    else if (text_convert(encoding, "UTF-8", bytes, &size, &text, err) < 0)
        return error_mend(err, "save it as UTF-8");
    if (strlen(text) != size)
        return error_set(err, EILSEQ, "it is not text: it holds a NUL byte");

    const char *from = text;
    char *to = text;

    while (text_starts_with(from, BYTE_ORDER_MARK))
        from += strlen(BYTE_ORDER_MARK);
    for (; *from; from++) {
        if (*from != '\r')
            *to++ = *from;
        else if (from[1] != '\n')
            *to++ = '\n';
    }
    *to = '\0';
    *ret = TAKE_PTR(text);
    return 0;
}
