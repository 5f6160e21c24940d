#include "base/spelling.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

enum {
    MAX_WORD = 64
};

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* How many letters must be added, dropped, changed or swapped. Case is free. */
static size_t distance(const char *a, const char *b)
{
    size_t a_length = strlen(a);
    size_t b_length = strlen(b);
    size_t cost[MAX_WORD + 1][MAX_WORD + 1];

    if (a_length > MAX_WORD || b_length > MAX_WORD)
        return SIZE_MAX;
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }

            size_t change = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);

            cost[i][j] =
                least(least(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + change);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = least(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a_length][b_length];
}

const char *spelling_nearest(const char *word, const char *const *known)
{
    const char *nearest = NULL;
    size_t to_beat = strlen(word) / 3 + 2;

    for (; *known; known++) {
        size_t found = distance(word, *known);

        if (found < to_beat) {
            nearest = *known;
            to_beat = found;
        }
    }
    return nearest;
}
