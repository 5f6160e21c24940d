#pragma once

#include "base/json.h"

/* Prints the document of `explain --json` for people. */
void explain_print(const json_t *document);
