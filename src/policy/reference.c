#include "policy/reference.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"

const ReferenceStyle REFERENCE_IN_CONFIG = {"${", "}", "${", "$${"};

char *reference_to(const char *name)
{
    return xasprintf("%c%s%c", REFERENCE_START, name, REFERENCE_END);
}

bool reference_is_in(const char *text)
{
    return strchr(text, REFERENCE_START) != NULL;
}

void reference_add_names(const char *text, StrList *names)
{
    for (const char *at = text; (at = strchr(at, REFERENCE_START));) {
        const char *start = at + 1;

        at = strchrnul(start, REFERENCE_END);

        char *name = xstrndup(start, (size_t)(at - start));

        strlist_add_once(names, name);
        free(name);
    }
}

char *reference_spell(const char *text, const ReferenceStyle *style)
{
    size_t widest = strlen(style->before) + strlen(style->after) + strlen(style->escaped);
    char *spelt = xcalloc(strlen(text) + 1, widest);
    char *end = spelt;

    while (*text) {
        bool is_special = text_starts_with(text, style->special);
        const char *piece = is_special                 ? style->escaped
                            : *text == REFERENCE_START ? style->before
                            : *text == REFERENCE_END   ? style->after
                                                       : NULL;

        end = piece ? mempcpy(end, piece, strlen(piece)) : mempcpy(end, text, 1);
        text += is_special ? strlen(style->special) : 1;
    }
    return spelt;
}
