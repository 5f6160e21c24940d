#include "base/terminal.h"

#include <ctype.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

__attribute__((format(printf, 1, 0))) static char *printable(const char *format, va_list args)
{
    AUTO_FREE char *text = xvasprintf(format, args);

    return text_printable(text);
}

void terminal_line(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    AUTO_FREE char *shown = printable(format, args);
    va_end(args);

    size_t length = strlen(shown);

    while (length && shown[length - 1] == ' ')
        length--;
    (void)printf("%.*s\n", (int)length, shown);
}

/* Takes the whole line, so that the rest of a long one does not answer the next question. */
static bool read_yes(void)
{
    char word[8] = "";
    size_t length = 0;

    for (char letter = 0; letter != '\n';) {
        ssize_t got = read(STDIN_FILENO, &letter, 1);

        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0) {
            (void)fputc('\n', stderr);
            return false;
        }
        if (!isspace((unsigned char)letter) && length < sizeof word - 1)
            word[length++] = (char)tolower((unsigned char)letter);
    }
    return text_equal(word, "y") || text_equal(word, "yes");
}

Answer terminal_ask(const char *format, ...)
{
    va_list args;

    if (!isatty(STDIN_FILENO))
        return ANSWER_NOBODY;
    va_start(args, format);
    AUTO_FREE char *question = printable(format, args);
    va_end(args);
    /* Nobody can agree to what was not shown. */
    if (fflush(stdout) != 0 || fprintf(stderr, "%s [y/N] ", question) < 0)
        return ANSWER_NO;
    return read_yes() ? ANSWER_YES : ANSWER_NO;
}
