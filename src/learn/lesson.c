#include "learn/lesson.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "learn/changes.h"
#include "policy/options.h"

static bool holds(const Suggestion *folder, const Suggestion *inner)
{
    if (folder == inner || !path_is_within(inner->value, folder->value))
        return false;
    return (text_equal(inner->key, KEY_READ) || text_equal(inner->key, folder->key)) &&
           (!inner->is_specific || text_equal(inner->value, folder->value));
}

void lesson_drop_covered(Lesson *lesson)
{
    Suggestions *all = &lesson->suggestions;
    AUTO_FREE bool *is_covered = xcalloc(all->count + 1, sizeof(bool));
    Suggestions kept = {0};

    for (size_t i = 0; i < all->count; i++) {
        const Suggestion *outer = &all->items[i];

        if (outer->is_folder && !outer->doubt && !is_covered[i])
            for (size_t j = 0; j < all->count; j++)
                is_covered[j] = is_covered[j] || holds(outer, &all->items[j]);
    }
    for (size_t i = 0; i < all->count; i++) {
        if (is_covered[i])
            free(all->items[i].value);
        else
            *LIST_APPEND(&kept) = all->items[i];
    }
    free(all->items);
    *all = kept;
}

static void settle_network_mode(Lesson *lesson, json_t *changes)
{
    const Policy *policy = lesson->plan->policy;
    const NetworkPolicy *network = &policy->network;
    bool gains_hosts = json_object_get(changes, KEY_HOSTS);
    bool has_rules = network->allowed_hosts.count || network->denied_hosts.count;

    if (network->mode == NETWORK_PARTIAL || (network->mode == NETWORK_NONE && !gains_hosts) ||
        lesson->needs_full_network)
        return;
    for (size_t i = 0; network->mode == NETWORK_NONE && i < network->allowed_hosts.count; i++)
        strlist_addf(&lesson->revived, "%s (%s)", network->allowed_hosts.items[i].text,
                     network->allowed_hosts.items[i].origin);
    /* A login needs a network, even if this run had none to do. */
    changes_set(changes, "network.mode",
                gains_hosts || has_rules || policy->requires_oauth ? "partial" : "none");
}

void lesson_to_changes(Lesson *lesson, json_t *changes)
{
    const Policy *policy = lesson->plan->policy;

    lesson_drop_covered(lesson);
    for (size_t i = 0; i < lesson->suggestions.count; i++) {
        const Suggestion *suggestion = &lesson->suggestions.items[i];

        if (suggestion->doubt)
            continue;
        if (text_equal(suggestion->key, KEY_HOSTS))
            changes_add(changes, KEY_HOSTS, json_text(suggestion->value));
        else
            changes_add(changes, suggestion->key, changes_path(policy->home, suggestion->value));
        if (suggestion->needs_local)
            changes_set(changes, "network.denyLocal", "false");
    }
    settle_network_mode(lesson, changes);
}

char *suggestion_flag(const Suggestion *suggestion)
{
    return xasprintf("%s %s%s", option_by_key(suggestion->key)->flag, suggestion->value,
                     suggestion->needs_local ? " --allow-local" : "");
}

void lesson_clear(Lesson *lesson)
{
    for (size_t i = 0; i < lesson->suggestions.count; i++)
        free(lesson->suggestions.items[i].value);
    free(lesson->suggestions.items);
    strlist_clear(&lesson->barred);
    strlist_clear(&lesson->apart);
    strlist_clear(&lesson->unused);
    strlist_clear(&lesson->noise);
    strlist_clear(&lesson->revived);
}
