#include "base/terminal.h"

#include <ctype.h>
#include <stdio.h>
#include <termios.h>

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
static bool read_yes(int input, FILE *output)
{
    char word[8] = "";
    size_t length = 0;

    for (char letter = 0; letter != '\n';) {
        ssize_t got = read(input, &letter, 1);

        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0) {
            (void)fputc('\n', output);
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
    return read_yes(STDIN_FILENO, stderr) ? ANSWER_YES : ANSWER_NO;
}

Answer terminal_ask_directly(const char *text)
{
    AUTO_FREE char *question = text_printable(text);
    FILE *terminal = fopen("/dev/tty", "r+e");
    Answer answer = ANSWER_NOBODY;

    if (!terminal)
        return answer;
    /* What was typed earlier was meant for someone else. */
    if (tcgetpgrp(fileno(terminal)) == getpgrp() && tcflush(fileno(terminal), TCIFLUSH) == 0 &&
        fprintf(terminal, "%s [y/N] ", question) > 0 && fflush(terminal) == 0)
        answer = read_yes(fileno(terminal), terminal) ? ANSWER_YES : ANSWER_NO;
    (void)fclose(terminal);
    return answer;
}
