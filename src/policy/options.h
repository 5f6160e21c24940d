/* The one table of options. Flags, variables, config keys, `explain`, the help, the man pages, the
 * completions and the schemas all come from it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    KIND_BOOL,
    KIND_CHOICE, /* The field is an enum, in the order of `choices`. */
    KIND_TEXT,
    KIND_NAME,
    KIND_PROFILE,
    KIND_HOSTNAME,
    KIND_COMMAND,
    KIND_PATH,
    KIND_USER,
    KIND_CPUS,
    KIND_SIZE,
    KIND_RATE,
    KIND_DURATION,
    KIND_COUNT,
    KIND_NICE,
    /* Lists, from here on. */
    KIND_ARGS,
    KIND_PATHS,
    KIND_ENV,
    KIND_ENV_FILES,
    /* Lists whose items hold no comma, so that commas may also part them. */
    KIND_WORDS,
    KIND_HOSTS,
    KIND_PORTS,
    KIND_CAPABILITIES,
} OptionKind;

enum {
    OPTION_NO_KEY = 1 << 0,      /* Not a key of a server or of `defaults`. */
    OPTION_REPLACES = 1 << 1,    /* A list that replaces that of a lower level. */
    OPTION_INVERTED = 1 << 2,    /* The flag turns it off. */
    OPTION_MAY_BE_ZERO = 1 << 3, /* A size for which 0 and `none` make sense. */
    OPTION_GRANT = 1 << 4,       /* A path that decides what the server sees. */
    OPTION_TAKES_TARGET = 1 << 5,
    OPTION_KEEPS_SPACES = 1 << 6, /* Only commas part its words. */
    OPTION_FOLDER = 1 << 7,       /* A path for which a shell offers only folders. */
};

typedef struct {
    const char *key;
    const char *flag;
    const char *argument; /* The flag's value, in help. NULL for a switch. */
    const char *variable;
    const char *variable_unit; /* Of a bare number in the variable. */
    OptionKind kind;
    unsigned traits;
    size_t offset;       /* Of its field in Policy. */
    const char *initial; /* The built-in default, as a user would write it. */
    const char *const *choices;
    unsigned long most; /* For a count. */
    const char *help;   /* NULL leaves the option out of help and `explain`. */
} Option;

extern const Option options[];
extern const size_t option_count;

const Option *option_by_key(const char *key);
const Option *option_by_flag(const char *flag);

/* What its key means in a file, as sentences. The caller frees it. */
char *option_key_meaning(const Option *option);

static inline size_t option_index(const Option *option)
{
    return (size_t)(option - options);
}

/* Whether it takes an amount, or 'unlimited'. */
static inline bool option_is_limit(const Option *option)
{
    return option->kind >= KIND_CPUS && option->kind <= KIND_COUNT;
}

static inline bool option_is_list(const Option *option)
{
    return option->kind >= KIND_ARGS;
}

static inline bool option_takes_commas(const Option *option)
{
    return option->kind >= KIND_WORDS;
}
