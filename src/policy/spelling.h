/* Help for a word that was mistyped. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

/* The candidate that `word` was most likely meant to be, or NULL where none is close. */
const char *spelling_nearest(const char *word, const StrList *candidates);

/* Sets the error's mend to "did you mean ...?", or else to `intro` and the candidates. Gives -1. */
int spelling_mend(Error *err, const char *word, const StrList *candidates, const char *intro);
