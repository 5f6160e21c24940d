/* Reading which interpreter a script asks for. Nothing here looks at the disk. */
#pragma once

#include <stdbool.h>

#include "base/strlist.h"

typedef struct {
    char *interpreter; /* What the kernel executes. */
    char *next;        /* What that executes in turn, as a path or a name on PATH; or NULL. */
} Shebang;

/* `text` is the start of the script, whose real folder is `folder`. False if it has no shebang. */
bool shebang_parse(const char *text, const char *folder, Shebang *ret);
void shebang_clear(Shebang *shebang);

#define AUTO_SHEBANG __attribute__((cleanup(shebang_clear)))

/* The index in `words`, the arguments of `env`, of the command that it runs; or words->count. */
size_t env_command_index(const StrList *words);
