/* Guesses at which literal text is a secret. A wrong yes costs a flag, and a wrong no a key. */
#pragma once

#include <stdbool.h>

/* By its own look: a known kind of token, an address with a password, or a long random word. */
bool secrecy_in_text(const char *text);

/* Also by the name of the variable or option that it is the value of. */
bool secrecy_in_value(const char *name, const char *value);

/* `previous` is the argument before, or NULL. */
bool secrecy_in_argument(const char *previous, const char *argument);
