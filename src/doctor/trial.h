/* A program that is run to see what it does. Every wait is bounded, and so is what is kept. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/strlist.h"

typedef struct {
    int fd;
    size_t size;
    char text[256 << 10];
} Capture;

typedef struct {
    pid_t pid;  /* 0 once it has been reaped. */
    int status; /* As a shell gives it; -1 where it had to be killed. */
    int input;
    Capture output, errors;
    size_t lines_taken; /* In bytes of the output. */
} Trial;

/* argv[0] is a path. The program starts in `folder`. */
int trial_start(const StrList *argv, const StrList *env, const char *folder, Trial **ret,
                Error *err);

void trial_send(const Trial *trial, const char *text);

/* The next line of output, or NULL if none comes. The caller frees it. */
char *trial_next_line(Trial *trial);

/* Waits for its end, and kills it after `timeout_ms`. */
void trial_finish(Trial *trial, int timeout_ms);

/* Waits until all that it started has closed its output too. */
void trial_await_silence(Trial *trial);

/* The first line of what it wrote to standard error, or else how it ended. The caller frees it. */
char *trial_complaint(const Trial *trial);

/* Closes its input, and waits for its end. Takes a pointer to NULL. */
void trial_free(Trial **trial);

#define AUTO_TRIAL __attribute__((cleanup(trial_free)))

enum {
    TRIAL_PATIENCE_MS = 300000 /* More than a start is given, on however slow a machine. */
};
