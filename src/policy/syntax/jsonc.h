/* JSON with comments and trailing commas. */
#pragma once

#include "policy/syntax/tree.h"

/* A NUL follows `text`. Clear the tree whatever the result. */
int jsonc_parse(const char *text, size_t size, const char *name, Tree *tree, Error *err);
