/* TOML's strings, and its values without quotes. Both move *at past what they read. */
#pragma once

#include "policy/syntax/tree.h"

int toml_read_string(const Tree *tree, size_t *at, char **ret, Error *err);
int toml_read_word(const Tree *tree, size_t *at, char **ret, Error *err);
