/* From the recorded paths to the fewest and narrowest grants. */
#include <fcntl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "learn/lesson.h"
#include "learn/path_kinds.h"
#include "plan/sensitive.h"
#include "policy/options.h"

enum {
    FOLD_AT_LEAST = 5, /* Entries, and half of those that the folder has. */
};

typedef struct {
    Lesson *lesson;
    const Plan *plan;
    json_t *paths;
    json_t *above; /* The folders around any of them. */
    StrList named; /* Paths in the server's arguments and variables. */
    json_t *met;   /* The uses of each real path that the policy gives. */
    Sensitive known;
} Study;

static void add_named(Study *study, const char *text)
{
    const char *path = text[0] == '-' && strchr(text, '=') ? strchr(text, '=') + 1 : text;

    if (path[0] == '/' && !path_has_dot_dot(path))
        strlist_take(&study->named, path_tidy(path));
}

/* realpath() stops at the first folder that is missing, so that is all that the record shows. */
static void follow_to_named(Study *study)
{
    for (size_t i = 0; i < study->named.count; i++) {
        const char *path = study->named.items[i];
        AUTO_FREE char *shown = text_revealed(path);
        AUTO_FREE char *way = xstrdup(path);
        unsigned uses = record_uses(study->paths, path);

        for (char *slash; *way && !(uses & USE_PROBE) && (slash = strrchr(way, '/')); *slash = '\0')
            if (record_uses(study->paths, way) & (USE_PASS | USE_PROBE) && text_equal(shown, path))
                json_put(study->paths, path, json_integer(uses |= USE_PROBE));
    }
}

static void note_above(Study *study, const char *path)
{
    AUTO_FREE char *way = xstrdup(path);

    for (char *slash; (slash = strrchr(way, '/')) && slash > way;) {
        *slash = '\0';
        json_put(study->above, way, json_true());
    }
}

static bool is_met(const Plan *plan, const Resolved *path, unsigned uses)
{
    const Mounts *mounts = &plan->mounts;
    const Mount *mount = uses & USE_MAPPED ? mounts_showing(mounts, path->real)
                         : mounts_show_in_place(mounts, path->real)
                             ? mounts_covering(mounts, path->real)
                             : NULL;

    for (size_t i = 0; !(uses & USE_MAPPED) && i < path->links.count; i++)
        if (!mounts_at(mounts, path->links.items[i].path) &&
            !mounts_show_in_place(mounts, path->links.items[i].path))
            return false;
    return mount && (mount->writable || !(uses & USE_WRITE)) &&
           (mount->opens_sockets || !(uses & USE_SOCKET));
}

static const char *key_for(unsigned uses)
{
    return uses & USE_SOCKET ? KEY_SOCKETS : uses & USE_WRITE ? KEY_WRITE : KEY_READ;
}

static void suggest(Study *study, const char *spelled, const Resolved *path, unsigned uses)
{
    const Plan *plan = study->plan;
    const char *bar = path_bar(plan, path->real) ?: path_bar(plan, spelled);
    const char *flag = option_by_key(key_for(uses))->flag;
    AUTO_FREE char *shown = text_revealed(path->real);
    bool writes = uses & USE_WRITE;

    if (bar || !text_equal(shown, path->real)) {
        strlist_addf(&study->lesson->barred, "%s %s: %s", flag, spelled,
                     bar ?: "it leads to a name with control characters");
        return;
    }
    if (uses & USE_MAPPED) {
        strlist_addf(&study->lesson->apart, "%s %s: refused in a grant that has a target", flag,
                     spelled);
        return;
    }

    const Mount *mount = mounts_covering(&plan->mounts, path->real);
    const char *doubt = path_doubt(plan, &study->known, path->real, writes)
                            ?: path->links.count ? path_doubt(plan, &study->known, spelled, writes)
                                                 : NULL;

    if (!doubt && path->escape)
        doubt = "a link that a server could have planted leads there";
    if (!doubt && uses & USE_SOCKET)
        doubt = "the program behind a socket acts for the server, outside the sandbox";
    *LIST_APPEND(&study->lesson->suggestions) = (Suggestion){
        .key = key_for(uses),
        /* The grant brings the user's own links along, and must not depend on a server's. */
        .value = xstrdup(path->planted ? path->real : spelled),
        .doubt = doubt,
        .is_folder = S_ISDIR(path->status.st_mode),
        .is_specific = sensitive_doubt_among(&study->known, path->real, writes) ||
                       path->links.count || (mount && mount->kind == MOUNT_MASK) ||
                       (mount_is_host_bind(mount) && text_equal(mount->target, path->real)),
    };
}

static void study_path(Study *study, const char *spelled, unsigned uses)
{
    Lesson *lesson = study->lesson;
    AUTO_RESOLVED Resolved path = {0};
    Error ignored; /* What cannot be reached cannot be granted. */

    if (uses & USE_ODD) {
        strlist_addf(&lesson->barred, "%s: its name has control characters", spelled);
        return;
    }
    if (resolve_path(&study->plan->territory, spelled, &path, &ignored) < 0 || !path.exists)
        return;
    if (is_met(study->plan, &path, uses)) {
        if (json_object_set_new_nocheck(
                study->met, path.real, json_integer(record_uses(study->met, path.real) | uses)) < 0)
            out_of_memory();
        return;
    }

    bool only_looks = !(uses & (USE_READ | USE_WRITE | USE_SOCKET));
    bool is_folder = S_ISDIR(path.status.st_mode);

    if (only_looks && is_folder && json_object_get(study->above, spelled))
        return;
    if (!strlist_has(&study->named, spelled) && path_is_noise(study->plan, spelled, uses))
        strlist_add(&lesson->noise, spelled);
    else if (uses & USE_OWN && !strlist_has(&study->named, spelled))
        strlist_addf(&lesson->apart, "--write %s: it wrote a copy of its own instead", spelled);
    else if (only_looks && is_folder && !(uses & (USE_PROBE | USE_OWN)))
        strlist_addf(&lesson->apart, "--read %s: it may only have been on its way through",
                     spelled);
    else
        suggest(study, spelled, &path, uses & USE_OWN ? uses | USE_WRITE : uses);
}

static bool may_fold(const Study *study, const char *folder, size_t used, bool writes)
{
    const Plan *plan = study->plan;
    AUTO_STRLIST StrList entries = {0};
    AUTO_RESOLVED Resolved path = {0};
    Error ignored;

    return used >= FOLD_AT_LEAST && dir_list(AT_FDCWD, folder, 2 * used, &entries, &ignored) == 0 &&
           resolve_trusted(&plan->territory, folder, &path, &ignored) == 0 &&
           !path_bar(plan, path.real) && !path_doubt(plan, &study->known, path.real, writes) &&
           !path_doubt(plan, &study->known, folder, writes);
}

/* Returns whether any folder was added. */
static bool fold(const Study *study, const char *key, json_t *folded)
{
    Lesson *lesson = study->lesson;
    AUTO_JSON json_t *counts = json_new_object();
    size_t before = lesson->suggestions.count;
    const char *folder;
    const json_t *count;

    for (size_t i = 0; i < before; i++) {
        const Suggestion *entry = &lesson->suggestions.items[i];
        AUTO_FREE char *parent = path_parent(entry->value);

        if (text_equal(entry->key, key) && !entry->doubt && !entry->is_specific)
            json_put(counts, parent, json_integer(record_uses(counts, parent) + 1));
    }
    json_object_foreach(counts, folder, count)
    {
        if (json_object_get(folded, folder) ||
            !may_fold(study, folder, (size_t)json_integer_value(count), text_equal(key, KEY_WRITE)))
            continue;
        json_put(folded, folder, json_true());
        *LIST_APPEND(&lesson->suggestions) =
            (Suggestion){.key = key, .value = xstrdup(folder), .is_folder = true};
    }
    return lesson->suggestions.count > before;
}

static const char *new_unsafe_remark(const Plan *plan, const Plan *trial)
{
    for (size_t i = 0; i < trial->remarks.count; i++) {
        bool is_new = trial->remarks.items[i].level == REMARK_UNSAFE;

        for (size_t j = 0; is_new && j < plan->remarks.count; j++)
            is_new = !text_equal(plan->remarks.items[j].text, trial->remarks.items[i].text);
        if (is_new)
            return trial->remarks.items[i].text;
    }
    return NULL;
}

/* Asks the planner, which knows what is unsafe. Returns its objection, or NULL. */
static char *try_grant(const Plan *plan, const Suggestion *suggestion)
{
    Policy policy = *plan->policy;
    PathRules *rules = (PathRules *)((char *)&policy + option_by_key(suggestion->key)->offset);
    AUTO_FREE PathRule *items = xcalloc(rules->count + 1, sizeof *items);
    Plan *trial = NULL;
    int status = 0;
    Error err;

    for (size_t i = 0; i < rules->count; i++)
        items[i] = rules->items[i];
    items[rules->count] = (PathRule){.source = suggestion->value, .origin = (char *)"learned"};
    *rules = (PathRules){items, rules->count + 1};
    if (plan_make(&policy, &trial, &status, &err) < 0)
        return xstrdup(err.message);

    const char *remark = new_unsafe_remark(plan, trial);
    char *objection = remark ? xstrdup(remark) : NULL;

    plan_free(trial);
    return objection;
}

static void try_grants(Lesson *lesson)
{
    Suggestions *all = &lesson->suggestions;
    size_t kept = 0;

    if (all->count > LESSON_MAX_OF_A_KIND)
        strlist_addf(&lesson->barred,
                     "%zu more paths: save these %d and learn again, or grant a "
                     "folder",
                     all->count - LESSON_MAX_OF_A_KIND, LESSON_MAX_OF_A_KIND);
    for (size_t i = 0; i < all->count; i++) {
        Suggestion *suggestion = &all->items[i];
        AUTO_FREE char *flag = suggestion_flag(suggestion);
        AUTO_FREE char *objection =
            i < LESSON_MAX_OF_A_KIND ? try_grant(lesson->plan, suggestion) : NULL;

        if (objection)
            strlist_addf(&lesson->barred, "%s: %s", flag, objection);
        if (objection || i >= LESSON_MAX_OF_A_KIND)
            free(suggestion->value);
        else
            all->items[kept++] = *suggestion;
    }
    all->count = kept;
}

static void note_unused(const Study *study, const char *key)
{
    const Option *option = option_by_key(key);
    const PathRules *rules =
        (const PathRules *)((const char *)study->plan->policy + option->offset);

    for (size_t i = 0; i < rules->count; i++) {
        const PathRule *rule = &rules->items[i];
        AUTO_FREE char *real = realpath(rule->source, NULL);
        unsigned uses = 0;
        const char *path;
        const json_t *value;

        json_object_foreach(study->met, path, value)
        {
            if (real && path_is_within(path, real))
                uses |= (unsigned)json_integer_value(value);
        }
        if (real && (path_is_within(study->plan->executable, real) ||
                     (study->plan->policy->cwd && path_is_within(study->plan->cwd, real))))
            uses |= USE_READ;
        for (size_t j = 0; j < study->lesson->suggestions.count; j++)
            if (path_is_within(study->lesson->suggestions.items[j].value, rule->source))
                uses |= USE_PROBE;
        if (!uses || (text_equal(key, KEY_WRITE) && !(uses & USE_WRITE)))
            strlist_addf(&study->lesson->unused, "%s %s (%s)%s", key, rule->source, rule->origin,
                         uses ? ": it was only read" : "");
    }
}

void lesson_from_paths(Lesson *lesson, const Record *record)
{
    const StrList *args = &lesson->plan->policy->args;
    const EnvRules *env = &lesson->plan->policy->env;
    AUTO_JSON json_t *paths = must_have(json_copy(record->paths));
    AUTO_JSON json_t *above = json_new_object();
    AUTO_JSON json_t *met = json_new_object();
    AUTO_JSON json_t *folded = json_new_object();
    AUTO_STRLIST StrList sorted = {0};
    Study study = {lesson, lesson->plan, paths, above, {0}, met, {.credentials = {0}}};
    const char *path;
    const json_t *uses;

    for (size_t i = 0; i < args->count; i++)
        add_named(&study, args->items[i]);
    for (size_t i = 0; i < env->count; i++)
        if (env->items[i].name)
            add_named(&study, env->items[i].value ?: getenv(env->items[i].name) ?: "");
    sensitive_resolve_known(lesson->plan->policy->home, &study.known);
    follow_to_named(&study);
    json_object_foreach(paths, path, uses)
    {
        strlist_add(&sorted, path);
        note_above(&study, path);
    }
    strlist_sort(&sorted);
    for (size_t i = 0; i < sorted.count; i++)
        study_path(&study, sorted.items[i], record_uses(paths, sorted.items[i]));
    do
        lesson_drop_covered(lesson);
    while (fold(&study, KEY_WRITE, folded) || fold(&study, KEY_READ, folded));
    note_unused(&study, KEY_READ);
    note_unused(&study, KEY_WRITE);
    note_unused(&study, KEY_SOCKETS);
    try_grants(lesson);
    strlist_clear(&study.named);
    sensitive_clear(&study.known);
}
