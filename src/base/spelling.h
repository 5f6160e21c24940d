#pragma once

/* The item of `known`, a list that ends with NULL, that `word` is most likely a slip for; NULL if
 * none is close. */
const char *spelling_nearest(const char *word, const char *const *known);
