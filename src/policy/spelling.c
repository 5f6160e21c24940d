#include "policy/spelling.h"

#include <ctype.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/text.h"

enum {
    WORD_BYTES = 72,
    SHORTEST_PART = 3,
};

/* Makes allowed_hosts, allowed-hosts and allowedHosts alike. */
static size_t fold(const char *word, char folded[WORD_BYTES])
{
    size_t length = 0;

    for (; *word && length < WORD_BYTES - 1; word++)
        if (*word != '-' && *word != '_')
            folded[length++] = (char)tolower((unsigned char)*word);
    folded[length] = '\0';
    return length;
}

/* The number of letters to add, drop, change or swap. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    unsigned char cost[WORD_BYTES][WORD_BYTES];

    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            int best = (int)(i + j);

            if (i && j)
                best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
                           cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (unsigned char)best;
        }
    }
    return cost[a_length][b_length];
}

const char *spelling_nearest(const char *word, const StrList *candidates)
{
    char typed[WORD_BYTES];
    size_t typed_length = fold(word, typed);
    const char *nearest = NULL;
    size_t least = SIZE_MAX;

    for (size_t i = 0; i < candidates->count; i++) {
        char valid[WORD_BYTES];
        size_t valid_length = fold(candidates->items[i], valid);
        size_t distance = edit_distance(typed, typed_length, valid, valid_length);
        bool is_part = MIN(typed_length, valid_length) >= SHORTEST_PART &&
                       (strstr(typed, valid) || strstr(valid, typed));

        if ((is_part || distance <= (MAX(typed_length, valid_length) + 1) / 3) &&
            distance < least) {
            nearest = candidates->items[i];
            least = distance;
        }
    }
    return nearest;
}

int spelling_mend(Error *err, const char *word, const StrList *candidates, const char *intro)
{
    const char *nearest = spelling_nearest(word, candidates);

    if (nearest)
        return error_mend(err, "did you mean '%s'?", nearest);

    AUTO_FREE char *all = strlist_join(candidates, ", ");

    return candidates->count ? error_mend(err, "%s %s", intro, all) : -1;
}
