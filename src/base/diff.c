#include "base/diff.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

enum {
    TABLE_MAX_CELLS = 4 * 1024 * 1024 /* Beyond it, the changed stretch is shown as replaced. */
};

typedef struct {
    char mark;
    const char *text;
    size_t line; /* In the old text. */
} Step;

typedef struct {
    Step *items;
    size_t count;
} Steps;

static void split_lines(const char *text, StrList *lines)
{
    while (*text) {
        size_t length = strcspn(text, "\n");

        strlist_take(lines, xstrndup(text, length));
        text += length + (text[length] == '\n');
    }
}

/* For each pair of starting lines, how many lines the rests have in common. NULL if too large. */
static uint16_t *common_lengths(char **old, size_t rows, char **new, size_t columns)
{
    size_t width = columns + 1;

    if (rows + 1 > TABLE_MAX_CELLS / width)
        return NULL;

    uint16_t *table = xcalloc((rows + 1) * width, sizeof *table);

    for (size_t i = rows; i-- > 0;) {
        for (size_t j = columns; j-- > 0;) {
            uint16_t *cell = &table[i * width + j];

            if (text_equal(old[i], new[j]))
                *cell = cell[width + 1] + 1;
            else
                *cell = cell[width] > cell[1] ? cell[width] : cell[1];
        }
    }
    return table;
}

static void find_steps(const StrList *old, const StrList *new, Steps *steps)
{
    size_t head = 0;
    size_t old_end = old->count;
    size_t new_end = new->count;

    for (; head < old_end && head < new_end && text_equal(old->items[head], new->items[head]);
         head++)
        *LIST_APPEND(steps) = (Step){' ', old->items[head], head + 1};
    while (old_end > head && new_end > head &&
           text_equal(old->items[old_end - 1], new->items[new_end - 1])) {
        old_end--;
        new_end--;
    }

    size_t width = new_end - head + 1;
    AUTO_FREE uint16_t *table =
        old_end > head && new_end > head
            ? common_lengths(old->items + head, old_end - head, new->items + head, new_end - head)
            : NULL;

    for (size_t i = head, j = head; i < old_end || j < new_end;) {
        const uint16_t *cell =
            table && i < old_end && j < new_end ? &table[(i - head) * width + j - head] : NULL;
        Step *step = LIST_APPEND(steps);
        size_t line = i + 1;

        if (cell && text_equal(old->items[i], new->items[j]))
            *step = (Step){' ', new->items[j++], ++i};
        else if (cell ? cell[width] >= cell[1] : i < old_end)
            *step = (Step){'-', old->items[i++], line};
        else
            *step = (Step){'+', new->items[j++], line};
    }
    for (size_t i = old_end; i < old->count; i++)
        *LIST_APPEND(steps) = (Step){' ', old->items[i], i + 1};
}

void diff_lines(const char *before, const char *after, size_t context, StrList *lines)
{
    AUTO_STRLIST StrList old = {0};
    AUTO_STRLIST StrList new = {0};
    Steps steps = {0};
    size_t shown = 0; /* The first step that has not been added. */

    split_lines(before, &old);
    split_lines(after, &new);
    find_steps(&old, &new, &steps);
    for (size_t i = 0; i < steps.count; i++) {
        if (steps.items[i].mark == ' ')
            continue;

        size_t first = i > context ? i - context : 0;

        if (first > shown || !shown) {
            strlist_addf(lines, "@@ line %zu", steps.items[first].line);
            shown = first;
        }
        for (; shown < steps.count && (shown <= i || shown - i <= context); shown++)
            strlist_addf(lines, "%c%s", steps.items[shown].mark, steps.items[shown].text);
    }
    free(steps.items);
}
