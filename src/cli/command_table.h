/* The one table of commands. main picks from it; the help, the man page and the completions come
 * from it and from the table of options. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* What a shell offers for a flag's value or an operand. */
typedef enum {
    OFFER_NOTHING,
    OFFER_FILES,
    OFFER_FOLDERS,
    OFFER_BACK_ENDS,
    OFFER_ENGINES,
    OFFER_CLIENTS,
    OFFER_PROFILES,
    OFFER_COMMANDS,
    OFFER_VARIABLES,
    OFFER_CONFIGURED, /* The servers of the config file. */
    OFFER_STORED,     /* Those that have run. */
    OFFER_RUNNING,
} Offer;

typedef struct {
    const char *flag;
    const char *argument; /* NULL for a switch. */
    const char *help;     /* One that begins with "VERB: " is for that verb alone. */
    Offer offer;
    const char *alias;
} CommandFlag;

typedef struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
    const char *usage; /* A line for each form, without "mcpcage". */
    const char *details;
    const char *verbs;        /* The words that may come first, parted by spaces, or NULL. */
    const CommandFlag *flags; /* Ended by a NULL flag. */
    Offer operand;
    bool takes_many; /* Operands. */
    bool takes_policy;
} CommandInfo;

extern const CommandInfo command_table[];
extern const size_t command_count;

const CommandInfo *command_by_name(const char *name);
