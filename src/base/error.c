#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

void error_fill(Error *err, int code, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    AUTO_FREE char *message = xvasprintf(format, args);
    va_end(args);
    err->code = code;
    text_copy(err->message, sizeof err->message, message);
    err->mend[0] = '\0';
}

void error_fill_errno(Error *err, const char *format, ...)
{
    int code = errno;
    va_list args;

    va_start(args, format);
    AUTO_FREE char *act = xvasprintf(format, args);
    va_end(args);
    error_fill(err, code, "%s: %s", act, strerror(code));
}

void error_add_context(Error *err, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    AUTO_FREE char *context = xvasprintf(format, args);
    va_end(args);
    AUTO_FREE char *cause = xstrdup(err->message);
    text_format(err->message, sizeof err->message, "%s: %s", context, cause);
}

void error_add_mend(Error *err, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    AUTO_FREE char *mend = xvasprintf(format, args);
    va_end(args);
    text_copy(err->mend, sizeof err->mend, mend);
}

static void print_line(const char *text)
{
    AUTO_FREE char *shown = text_printable(text);

    (void)fprintf(stderr, "mcpcage: %s\n", shown);
}

void error_print(const Error *err)
{
    print_line(err->message);
    if (err->mend[0])
        print_line(err->mend);
}
