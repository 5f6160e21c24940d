/* What the help and the man pages both say about flags. The caller frees each string. */
#pragma once

#include "cli/command_table.h"
#include "policy/options.h"

#define VALUES_NOTE                                                                             \
    "Repeat an option to give it several values. A SIZE is like 512M or 1.5G, and a TIME like " \
    "500ms, 10s or 5m; 'unlimited' lifts a limit or a timeout."

/* The title of the section that begins with this option of the table, or NULL. */
const char *wording_section(const Option *option);

/* Its help, with its choices and its default. */
char *wording_option(const Option *option);
char *wording_flag(const CommandFlag *flag);
