#include "policy/problems.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"

void problems_add(Problems *problems, const Error *problem)
{
    if (problems_full(problems))
        return;
    for (size_t i = 0; i < problems->count; i++)
        if (text_equal(problems->items[i].message, problem->message))
            return;
    *LIST_APPEND(problems) = *problem;
}

int problems_first(const Problems *problems, Error *err)
{
    if (!problems->count)
        return 0;
    *err = problems->items[0];
    return -1;
}

void problems_clear(Problems *problems)
{
    free(problems->items);
    *problems = (Problems){0};
}
