/* Wraps or unwraps every entry of a text. Gives NULL for one that cannot be read. */
#pragma once

#include "base/text.h"
#include "clients/rewrite.h"

static inline char *rewrite_all(const Client *client, const char *text, size_t size, bool wraps)
{
    AUTO_TREE Tree tree = {0};
    AUTO_ENTRIES Entries entries = {0};
    AUTO_SPLICES Splices splices = {0};
    Error err;

    if (entries_read(client, text, size, "file", &tree, &entries, &err) < 0)
        return NULL;
    for (size_t i = 0; i < entries.count; i++) {
        const Entry *entry = &entries.items[i];
        size_t end = 0;

        while (end < entry->words.count && !text_equal(entry->words.items[end], "--"))
            end++;
        if (wraps && entry->kind == ENTRY_COMMAND)
            rewrite_wrap(&tree, client->syntax, entry, "M", "N", &(StrList){0}, &splices);
        else if (!wraps && end >= 2 && end + 1 < entry->words.count)
            rewrite_unwrap(&tree, entry, end + 1, &splices);
    }
    return splices_apply(&tree, &splices);
}
