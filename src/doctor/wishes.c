#include "doctor/wishes.h"

#include "base/cleanup.h"
#include "policy/load.h"

int wishes_load(const Wishes *wishes, Policy **ret, Error *err)
{
    const char *const flags[][2] = {
        {"--isolation", wishes->isolation}, {"--fallback", wishes->isolation ? "none" : NULL},
        {"--image", wishes->image},         {"--engine", wishes->engine},
        {"--config", wishes->config},       {"--store", wishes->store},
    };
    AUTO_STRLIST StrList argv = {0};

    for (size_t i = 0; i < ARRAY_LEN(flags); i++)
        if (flags[i][1])
            strlist_addf(&argv, "%s=%s", flags[i][0], flags[i][1]);
    strlist_split(&argv, "-- true", " ");
    return policy_load((int)argv.count, argv.items, ret, err);
}
