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

static const char *mend_of_shortage(int code)
{
    switch (code) {
    case EMFILE:
        return "raise mcpcage's own limit on open files, as with 'ulimit -n'";
    case ENFILE:
        return "end some programs, or raise the host's fs.file-max";
    case ENOSPC:
    case EDQUOT:
        return "free some space on that disk";
    default:
        return "";
    }
}

void error_fill_errno(Error *err, const char *format, ...)
{
    int code = errno;
    va_list args;

    va_start(args, format);
    AUTO_FREE char *act = xvasprintf(format, args);
    va_end(args);
    error_fill(err, code, "%s: %s", act, strerror(code));
    text_copy(err->mend, sizeof err->mend, mend_of_shortage(code));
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

    /* Whatever could not be opened, it is not to blame. */
    if ((err->code == EMFILE || err->code == ENFILE) && err->mend[0])
        return;
    va_start(args, format);
    AUTO_FREE char *mend = xvasprintf(format, args);
    va_end(args);
    text_copy(err->mend, sizeof err->mend, mend);
}

void error_add_store_mend(Error *err)
{
    int code = err->code;

    if (err->mend[0])
        return;
    if (code == EAGAIN)
        error_add_mend(
            err, "another mcpcage holds it, and may be suspended; try again once that has ended");
    else if (code == EISDIR || code == ENOTDIR || code == ELOOP || code == ENXIO ||
             code == EINVAL || code == ENOENT)
        error_add_mend(
            err, "remove whatever has taken its place in the store, or restore it from a backup");
    else
        error_add_mend(err, "make the store yours and writable, or choose another folder with "
                            "--store or MCP_PACKAGE_STORE_DIR");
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
