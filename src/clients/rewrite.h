/* Putting mcpcage in front of an entry's command, and taking it away again. Pure.
 *
 * Wrapping moves the command's own bytes into the arguments and inserts around them, so the entry
 * alone holds all that unwrapping needs, whatever else in the file has changed since. */
#pragma once

#include "clients/entry.h"

typedef struct {
    size_t start, end;
    char *text;
} Splice;

typedef struct {
    Splice *items;
    size_t count;
} Splices;

/* Makes the entry run `program run --name NAME FLAGS... -- COMMAND...`. Where it has to add the key
 * for the arguments, it writes --name=NAME, by which unwrapping knows to remove that key. */
void rewrite_wrap(const Tree *tree, FileSyntax syntax, const Entry *entry, const char *program,
                  const char *name, const StrList *flags, Splices *splices);

/* `first` is the place of the server's own command among the entry's words, after the "--". */
void rewrite_unwrap(const Tree *tree, const Entry *entry, size_t first, Splices *splices);

/* Changes only the program. */
void rewrite_program(const Entry *entry, const char *program, Splices *splices);

/* The tree's text with the splices, which do not overlap, made. */
char *splices_apply(const Tree *tree, Splices *splices);
void splices_clear(Splices *splices);

#define AUTO_SPLICES __attribute__((cleanup(splices_clear)))

/* A string as both JSON and TOML read it. */
char *rewrite_quote(const char *text);
