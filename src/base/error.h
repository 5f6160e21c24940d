/* A failing function fills an Error and returns -1. Callers add context; one place prints it. */
#pragma once

typedef struct {
    int code;           /* An errno value. */
    char message[1024]; /* The cause. */
    char mend[512];     /* What the user can do about it; may be empty. */
} Error;

#define ERROR_FORMAT(index) __attribute__((format(printf, index, (index) + 1)))

void error_fill(Error *err, int code, const char *format, ...) ERROR_FORMAT(3);
void error_fill_errno(Error *err, const char *format, ...) ERROR_FORMAT(2);
void error_add_context(Error *err, const char *format, ...) ERROR_FORMAT(2);
void error_add_mend(Error *err, const char *format, ...) ERROR_FORMAT(2);

static inline int error_result(void)
{
    return -1;
}

/* Each of these gives -1. They are macros so that the compiler and the analyzer can see that. */
#define error_set(...) (error_fill(__VA_ARGS__), error_result())
#define error_errno(...) (error_fill_errno(__VA_ARGS__), error_result()) /* "text: strerror" */
#define error_wrap(...) (error_add_context(__VA_ARGS__), error_result()) /* "text: message" */
#define error_mend(...) (error_add_mend(__VA_ARGS__), error_result())

/* For a guess, which must not replace the mend that came with the cause, such as a full disk's. */
#define error_mend_if_none(err, ...) \
    ((err)->mend[0] ? error_result() : error_mend(err, __VA_ARGS__))

/* For a failure on a file or folder of the store: gives it the mend that fits, if it has none. */
void error_add_store_mend(Error *err);
#define error_in_store(err) (error_add_store_mend(err), error_result())

/* Writes the cause and the mend to standard error, with control characters escaped. */
void error_print(const Error *err);
