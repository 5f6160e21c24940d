#include "policy/isolation.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "policy/load.h"
#include "policy/merge.h"

const char *const ISOLATION_NAMES[] = {"bubblewrap", "firejail", "landlock",
                                       "container",  "none",     NULL};

const char *const ENGINE_NAMES[] = {"auto", "podman", "docker", NULL};

IsolationOrder isolation_order(const IsolationPolicy *isolation)
{
    IsolationOrder order = {.items = {isolation->type}, .count = 1};
    unsigned taken = 1U << isolation->type;

    /* What runs in an image exists nowhere else. */
    if (isolation->type == ISOLATION_CONTAINER)
        return order;
    for (size_t i = 0; isolation->type != ISOLATION_NONE && i < isolation->fallback.count; i++) {
        for (Isolation type = 0; type < ISOLATION_NONE; type++) {
            if (!text_equal(isolation->fallback.items[i], ISOLATION_NAMES[type]) ||
                (taken & (1U << type)))
                continue;
            order.items[order.count++] = type;
            taken |= 1U << type;
        }
    }
    return order;
}

static void set_origin(Policy *policy, const Option *option, const char *origin)
{
    strlist_clear(&policy->origins[option_index(option)]);
    strlist_add(&policy->origins[option_index(option)], origin);
}

/* The two keys say one thing, so the highest level that has either decides. */
static int settle_type(Policy *policy, const Level *const *levels, size_t count, Error *err)
{
    const Option *type_option = option_by_key("isolation.type");
    const Option *switch_option = option_by_key("applySandboxing");
    IsolationPolicy *isolation = &policy->isolation;
    const Setting *type = NULL;
    const Setting *toggle = NULL;

    while (count && !type && !toggle) {
        type = level_find(levels[--count], type_option);
        toggle = level_find(levels[count], switch_option);
    }
    if (isolation->applies == (isolation->type != ISOLATION_NONE))
        return 0;
    if (!toggle) {
        isolation->applies = !isolation->applies;
        return 0;
    }
    if (type) {
        error_fill(err, EINVAL, "it contradicts isolation.type %s (%s)",
                   ISOLATION_NAMES[isolation->type], type->origin);
        error_add_mend(err, "leave one of the two out");
        return level_blame(levels[count], toggle, err);
    }
    isolation->type = isolation->applies ? ISOLATION_BUBBLEWRAP : ISOLATION_NONE;
    set_origin(policy, type_option, toggle->origin);
    return 0;
}

/* In this list, `none` ends the tries. It never stands for a run without a sandbox. */
static int settle_fallback(Policy *policy, Error *err)
{
    StrList *fallback = &policy->isolation.fallback;

    while (fallback->count && text_equal(fallback->items[fallback->count - 1], "none")) {
        fallback->count--;
        free(TAKE_PTR(fallback->items[fallback->count]));
    }
    if (!strlist_has(fallback, "none"))
        return 0;
    error_fill(err, EINVAL, "%s: 'none' means no further fallback, so nothing can follow it",
               policy_origin(policy, "isolation.fallback"));
    return error_mend(err, "write either none, or the back ends to try");
}

void isolation_settle(Policy *policy, const Level *const *levels, size_t count, Problems *problems)
{
    Error err;

    if (settle_type(policy, levels, count, &err) < 0)
        problems_add(problems, &err);
    if (settle_fallback(policy, &err) < 0)
        problems_add(problems, &err);
}
