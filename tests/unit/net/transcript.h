/* Runs the inspector over a client's bytes, as they would arrive in pieces of a given size. */
#pragma once

#include "base/strlist.h"
#include "net/inspect.h"

static inline void note_name(StrList *words, const Host *name)
{
    if (name->text[0])
        strlist_add(words, name->text);
}

/* The names found, and then "unreadable", "any-site" or "broken" if the reading ended there. The
 * far side gives `answer` to a hello. The caller frees the result. */
static inline char *transcript(const uint8_t *bytes, size_t size, size_t piece,
                               const uint8_t answer[TLS_RETRY_SIZE])
{
    AUTO_STRLIST StrList words = {0};
    Inspector inspector = {0};
    uint64_t placed = 0;
    uint64_t arrived = 0;
    bool needs_more = true;

    while (placed < size && !(needs_more && arrived == size)) {
        Finding found;

        if (needs_more || arrived <= placed)
            arrived = (arrived > placed ? arrived : placed) + piece;
        arrived = arrived < size ? arrived : size;
        arrived = arrived < placed + INSPECT_HOLD_MAX ? arrived : placed + INSPECT_HOLD_MAX;
        found = inspector_next(&inspector, bytes + placed, arrived - placed);
        needs_more = found.kind == FINDING_INCOMPLETE || found.kind == FINDING_UNDECIDED;
        if (found.kind >= FINDING_ANY_SITE) {
            strlist_add(&words, found.kind == FINDING_ANY_SITE ? "any-site"
                                : found.kind == FINDING_BROKEN ? "broken"
                                                               : "unreadable");
            break;
        }
        note_name(&words, &found.server_name);
        note_name(&words, &found.request.host);
        note_name(&words, &found.request.target_host);
        inspector_hear(&inspector, answer, TLS_RETRY_SIZE);
        placed += found.size + found.body_size;
    }
    return strlist_join(&words, " ");
}
