/* TOML 1.0 and 1.1. Numbers and dates are checked only for their shape. */
#pragma once

#include "policy/syntax/tree.h"

/* A NUL follows `text`. Clear the tree whatever the result. */
int toml_parse(const char *text, size_t size, const char *name, Tree *tree, Error *err);
