#include "plan/program/finder.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/program/install.h"
#include "plan/program/places.h"
#include "plan/system.h"

enum {
    MAX_FILE_SIZE = 1 << 20,
    MAX_PARTS = 128,
    MAX_TRIES = 20000,
    MAX_VISITS = 1024,
    MAX_WARNINGS = 16,
};

void found_list_take(FoundList *list, Found *found)
{
    *LIST_APPEND(list) = *found;
    *found = (Found){0};
}

void found_clear(Found *found)
{
    free(found->named);
    resolved_clear(&found->path);
    strlist_clear(&found->areas);
    *found = (Found){0};
}

bool found_is_file(const Found *found)
{
    return S_ISREG(found->path.status.st_mode);
}

bool found_is_folder(const Found *found)
{
    return S_ISDIR(found->path.status.st_mode);
}

bool finder_is_granted(const Finder *finder, const char *real)
{
    const StrList *granted = finder->query->granted;

    for (size_t i = 0; i < granted->count; i++)
        if (path_is_within(real, granted->items[i]))
            return true;
    return false;
}

bool finder_shows(const Finder *finder, const char *real)
{
    const ProgramParts *parts = &finder->program.parts;

    for (size_t i = 0; i < parts->count; i++)
        if (path_is_within(real, parts->items[i].path.real))
            return true;
    return system_covers(real);
}

static bool note_area(const Finder *finder, const char *real, StrList *areas)
{
    AUTO_FREE char *area = territory_around(finder->query->territory, real);

    if (area)
        strlist_add_once(areas, area);
    return area != NULL;
}

static int check_steering(Finder *finder, Found *found, Error *err)
{
    const char *real = found->path.real;
    bool in_territory = note_area(finder, real, &found->areas);

    for (size_t i = 0; i < found->areas.count; i++) {
        const char *area = found->areas.items[i];

        if (path_is_within(real, area) || finder_is_granted(finder, real))
            continue;
        if (!in_territory && install_is_runtime(finder, found))
            return 0;
        error_set(err, EPERM, "the way to %s leads out of %s, where a server can or could write",
                  real, area);
        return error_mend(err, "if you do mean it, add --read %s", real);
    }
    return 0;
}

/* A grant of the folder around a private place does not open it. */
static bool is_granted_by_name(const ProgramQuery *query, const char *real)
{
    for (size_t i = 0; i < query->granted->count; i++)
        if (path_is_within(real, query->granted->items[i]) &&
            place_is_private(query, query->granted->items[i]))
            return true;
    return false;
}

static int check_may_show(Finder *finder, const Found *from, Found *found, Error *err)
{
    const char *real = found->path.real;

    for (size_t i = 0; from && i < from->areas.count; i++)
        strlist_add_once(&found->areas, from->areas.items[i]);
    for (size_t i = 0; i < found->path.links.count; i++)
        if (!place_is_distribution(found->path.links.items[i].path))
            note_area(finder, found->path.links.items[i].path, &found->areas);
    if (system_covers(real)) {
        if (!place_is_distribution(real))
            note_area(finder, real, &found->areas);
        return 0;
    }
    if (place_is_private(finder->query, real) && !is_granted_by_name(finder->query, real)) {
        error_set(err, EPERM, "%s is private, and is never shown as part of a program", real);
        return error_mend(err, "if you do mean it, add --read %s", real);
    }
    return check_steering(finder, found, err);
}

int finder_reach(Finder *finder, const Found *from, const char *path, Found *ret, Error *err)
{
    const Territory none = {0};
    AUTO_FOUND Found found = {.named = xstrdup(path)};

    /* The rule here is wider than that of resolve_path, so its verdict is not asked for. */
    if (resolve_path(&none, path, &found.path, err) < 0)
        return -1;
    if (!found.path.exists)
        return error_set(err, ENOENT, "%s does not exist", found.path.real);
    if (check_may_show(finder, from, &found, err) < 0)
        return -1;
    *ret = found;
    found = (Found){0};
    return 0;
}

bool finder_try(Finder *finder, const Found *from, const char *path, Found *ret)
{
    Error err = {0};

    if (!finder_may_try(finder) || access(path, F_OK) < 0)
        return false;
    if (finder_reach(finder, from, path, ret, &err) == 0)
        return true;
    if (err.code == EPERM)
        finder_warn(finder, "left out of the program: %s; %s", err.message, err.mend);
    return false;
}

char *finder_read(Finder *finder, const Found *from, const char *path, Found *ret)
{
    char *text = NULL;
    Error ignored = {0};

    if (!finder_try(finder, from, path, ret) || !found_is_file(ret))
        return NULL;

    AUTO_CLOSE int fd = place_open_file(&ret->path);

    return fd >= 0 && fd_read_all(fd, MAX_FILE_SIZE, &text, NULL, &ignored) == 0 ? text : NULL;
}

static bool shows_link(const Finder *finder, const char *path)
{
    const ProgramParts *parts = &finder->program.parts;

    for (size_t i = 0; i < parts->count; i++)
        for (size_t j = 0; j < parts->items[i].path.links.count; j++)
            if (text_equal(path, parts->items[i].path.links.items[j].path))
                return true;
    return finder_shows(finder, path);
}

static bool shows_way(const Finder *finder, const Resolved *path)
{
    for (size_t i = 0; i < path->links.count; i++)
        if (!shows_link(finder, path->links.items[i].path))
            return false;
    for (size_t i = 0; i < path->detours.count; i++)
        if (!finder_shows(finder, path->detours.items[i]))
            return false;
    return finder_shows(finder, path->real);
}

static void copy_way(const Resolved *path, Resolved *to)
{
    for (size_t i = 0; i < path->links.count; i++)
        *LIST_APPEND(&to->links) =
            (Link){xstrdup(path->links.items[i].path), xstrdup(path->links.items[i].content)};
    for (size_t i = 0; i < path->detours.count; i++)
        strlist_add(&to->detours, path->detours.items[i]);
}

static ProgramPart *add_part(Finder *finder, const Resolved *path, const char *reason)
{
    if (finder->program.parts.count >= MAX_PARTS) {
        finder_leave_out(finder, path->real, "the program has too many parts");
        return NULL;
    }

    ProgramPart *part = LIST_APPEND(&finder->program.parts);

    part->reason = reason;
    part->path = (Resolved){.real = xstrdup(path->real), .exists = true, .status = path->status};
    copy_way(path, &part->path);
    return part;
}

void finder_show(Finder *finder, const Found *found, const char *reason, bool is_project)
{
    if (!found_is_file(found) && !found_is_folder(found))
        return;
    if (shows_way(finder, &found->path))
        return;
    if (found_is_folder(found) && !finder_shows(finder, found->path.real) &&
        place_is_shared(finder->query, found->path.real)) {
        finder_leave_out(finder, found->path.real, "it holds much more than this program");
        return;
    }

    ProgramPart *part = add_part(finder, &found->path, reason);

    if (part)
        part->is_project = is_project;
}

void finder_show_path(Finder *finder, const Found *from, const char *path, const char *reason)
{
    AUTO_FOUND Found found = {0};

    if (finder_try(finder, from, path, &found))
        finder_show(finder, &found, reason, false);
}

void finder_show_as_link(Finder *finder, const char *path, const Found *target, const char *reason)
{
    AUTO_FREE char *parent = path_parent(path);
    AUTO_RESOLVED Resolved folder = {0};
    Error ignored = {0};

    if (resolve_path(finder->query->territory, parent, &folder, &ignored) < 0 || folder.planted)
        return;

    ProgramPart *part = add_part(finder, &target->path, reason);

    if (!part)
        return;
    copy_way(&folder, &part->path);
    *LIST_APPEND(&part->path.links) =
        (Link){path_join(folder.real, path_name(path)), xstrdup(target->named)};
}

bool finder_may_try(Finder *finder)
{
    if (finder->tries < MAX_TRIES && finder->visited.count < MAX_VISITS) {
        finder->tries++;
        return true;
    }
    finder_warn(finder, "the program has too many parts to follow; add --read for any it lacks");
    return false;
}

bool finder_first_visit(Finder *finder, const char *task, const char *path)
{
    AUTO_FREE char *key = xasprintf("%s %s", task, path);

    if (!finder_may_try(finder) || strlist_has(&finder->visited, key))
        return false;
    strlist_take(&finder->visited, TAKE_PTR(key));
    return true;
}

void finder_warn(Finder *finder, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);

    strlist_add_once(&finder->program.warnings, finder->program.warnings.count < MAX_WARNINGS
                                                    ? text
                                                    : "more was left out of the program");
}

void finder_leave_out(Finder *finder, const char *real, const char *why)
{
    if (!finder_is_granted(finder, real) && !finder_shows(finder, real))
        finder_warn(finder, "left %s out of the program, since %s; to show it, add --read %s", real,
                    why, real);
}
