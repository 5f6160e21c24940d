#include "cli/wording.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/strlist.h"
#include "base/text.h"
#include "clients/catalog.h"

const char *wording_section(const Option *option)
{
    static const char sections[][2][16] = {
        {"filesystem.", "Files"},  {"network.", "Network"},      {"limits.", "Limits"},
        {"timeouts.", "Timeouts"}, {"seccomp.", "System calls"}, {"tools.", "Tools"},
        {"install.", "Packages"},
    };

    if (option == options)
        return "General";
    for (size_t i = 0; i < ARRAY_LEN(sections); i++)
        if (text_starts_with(option->key, sections[i][0]) &&
            !text_starts_with(option[-1].key, sections[i][0]))
            return sections[i][1];
    return NULL;
}

static void add_choice(StrList *parts, const char *choice, bool is_first, bool is_last)
{
    strlist_addf(parts, "%s%s", is_first ? ": " : is_last ? " or " : ", ", choice);
}

char *wording_option(const Option *option)
{
    AUTO_STRLIST StrList parts = {0};

    strlist_add(&parts, option->help);
    for (size_t i = 0; option->choices && option->choices[i]; i++)
        add_choice(&parts, option->choices[i], i == 0, !option->choices[i + 1]);
    if (option->initial && option->argument)
        strlist_addf(&parts, " (default: %s)", option->initial);
    return strlist_join(&parts, "");
}

char *wording_flag(const CommandFlag *flag)
{
    AUTO_STRLIST StrList parts = {0};

    strlist_add(&parts, flag->help);
    for (size_t i = 0; flag->offer == OFFER_CLIENTS && i < client_count; i++)
        add_choice(&parts, clients[i].id, i == 0, i + 1 == client_count);
    return strlist_join(&parts, "");
}
