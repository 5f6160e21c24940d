/* Talking to the person who ran a command. */
#pragma once

/* Writes a line to standard output, with control characters escaped. main reports a failure. */
void terminal_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

typedef enum {
    ANSWER_NO,
    ANSWER_YES,
    ANSWER_NOBODY, /* Standard input is no terminal, so nothing was asked. */
} Answer;

/* Puts a question on standard error, with "[y/N]" added. Only "y" or "yes" is a yes. */
Answer terminal_ask(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same on /dev/tty, for a command whose standard streams are a client's. Nobody is asked where
 * there is no such terminal, or from the background. */
Answer terminal_ask_directly(const char *text);
