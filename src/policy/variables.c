/* The MCP_* variables, as a level. */
#include <fnmatch.h>
#include <stdlib.h>

#include "base/strlist.h"
#include "base/text.h"
#include "policy/level.h"
#include "policy/quantity.h"

/* DEBUG holds patterns, as Node's `debug` package reads them: one with a minus turns a name off. */
static bool debug_names_us(const char *list)
{
    AUTO_STRLIST StrList patterns = {0};
    bool named = false;

    strlist_split(&patterns, list, ", \t");
    for (size_t i = 0; i < patterns.count; i++) {
        const char *pattern = patterns.items[i];
        bool excludes = pattern[0] == '-';

        if (fnmatch(pattern + excludes, "mcp:sandbox", 0) != 0)
            continue;
        if (excludes)
            return false;
        named = true;
    }
    return named;
}

int level_from_variables(Level *level, Error *err)
{
    const char *debug = getenv("DEBUG");

    level->source = SOURCE_VARIABLES;
    if (debug && debug_names_us(debug))
        level_add(level, option_by_key("verbose"), "true", "DEBUG");
    for (const Option *option = options; option < options + option_count; option++) {
        const char *value = option->variable ? getenv(option->variable) : NULL;

        if (!value || !*value)
            continue;
        if (text_equal(option->key, "network.mode")) {
            bool isolated = false;

            if (bool_parse(value, &isolated, err) < 0)
                return error_wrap(err, "%s", option->variable);
            value = isolated ? "none" : "full";
        }
        level_add(level, option, value, option->variable);
    }
    return 0;
}
