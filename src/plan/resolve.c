#include "plan/resolve.h"

#include <inttypes.h>
#include <limits.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"

#define RECORDS "writable"

enum {
    MAX_LINKS = 40
}; /* As in the kernel. */

char *territory_record_name(const char *path)
{
    return xasprintf(RECORDS "/%016" PRIx64, text_hash(TEXT_HASH_START, path, strlen(path)));
}

static bool is_territory(const Territory *territory, const char *path)
{
    if (strlist_has(&territory->writable, path))
        return true;
    if (!territory->store)
        return false;
    if (text_equal(path_below(path, territory->store) ?: "", "servers"))
        return true; /* Their homes and workspaces. */

    AUTO_FREE char *name = territory_record_name(path);
    AUTO_FREE char *record = path_join(territory->store, name);
    struct stat status;

    return lstat(record, &status) == 0; /* Its name is the record, whatever has become of it. */
}

int territory_check(const Territory *territory, Error *err)
{
    AUTO_FREE char *folder = path_join(territory->store, RECORDS);
    struct stat status;

    /* A store that is out of reach stops the start later, with a better message. */
    if (lstat(folder, &status) < 0)
        return 0;
    if (!S_ISDIR(status.st_mode))
        error_fill(err, ENOTDIR, "%s is not a folder", folder);
    else if (access(folder, X_OK) < 0)
        error_fill_errno(err, "cannot enter %s", folder);
    else
        return 0;
    error_add_context(err, "cannot tell where servers could write");
    return error_in_store(err);
}

char *territory_around(const Territory *territory, const char *path)
{
    for (size_t end = strlen(path); end > 0; end--) {
        if (end > 1 && path[end] != '/' && path[end] != '\0')
            continue;

        AUTO_FREE char *prefix = xstrndup(path, end);

        if (is_territory(territory, prefix))
            return TAKE_PTR(prefix);
    }
    return NULL;
}

static void replace(char **text, char *replacement)
{
    free(*text);
    *text = replacement;
}

/* Notes the link at `path`, and puts its content in front of what is left to walk. */
static int follow_link(Resolved *walk, const char *path, char **rest, Error *err)
{
    char content[PATH_MAX];
    ssize_t length = readlink(path, content, sizeof content - 1);

    if (length < 0)
        return error_errno(err, "cannot read the link %s", path);
    if (walk->links.count == MAX_LINKS)
        return error_set(err, ELOOP, "the links at %s go round in a circle", path);
    content[length] = '\0';
    *LIST_APPEND(&walk->links) = (Link){.path = xstrdup(path), .content = xstrdup(content)};
    if (content[0] == '/')
        replace(&walk->real, xstrdup("/"));
    replace(rest, xasprintf("%s/%s", content, *rest));
    return 0;
}

static int step(Resolved *walk, const char *name, char **rest, char **locked, Error *err)
{
    /* The kernel goes on only from a folder, even to "." or "..". */
    if (walk->status.st_mode && !S_ISDIR(walk->status.st_mode))
        walk->exists = false;
    if (text_equal(name, "") || text_equal(name, "."))
        return 0;
    walk->status.st_mode = 0; /* Until a step ends on something that was looked at. */
    if (text_equal(name, "..")) {
        if (walk->exists)
            strlist_add_once(&walk->detours, walk->real);
        replace(&walk->real, path_parent(walk->real));
        return 0;
    }

    AUTO_FREE char *next = path_join(walk->real, name);
    struct stat status;

    if (walk->exists && lstat(next, &status) < 0) {
        if (errno == EACCES && locked)
            *locked = xstrdup(walk->real);
        else if (errno != ENOENT && errno != ENOTDIR)
            return error_errno(err, "cannot look at %s", next);
        walk->exists = false;
    }
    if (walk->exists && S_ISLNK(status.st_mode))
        return follow_link(walk, next, rest, err);
    replace(&walk->real, TAKE_PTR(next));
    if (walk->exists)
        walk->status = status;
    return 0;
}

static void judge_links(const Territory *territory, Resolved *walk)
{
    for (size_t i = 0; i < walk->links.count && !walk->escape; i++) {
        const char *link = walk->links.items[i].path;
        AUTO_FREE char *folder = path_parent(link);
        AUTO_FREE char *area = territory_around(territory, folder);

        if (area && !walk->planted)
            walk->planted = link;
        if (area && !path_is_within(walk->real, area))
            walk->escape = link;
    }
}

int resolve_past_lock(const Territory *territory, const char *path, Resolved *ret, char **locked,
                      Error *err)
{
    AUTO_RESOLVED Resolved walk = {.real = xstrdup("/"), .exists = true};
    AUTO_FREE char *rest = xstrdup(path);

    while (*rest) {
        size_t length = strcspn(rest, "/");
        AUTO_FREE char *name = xstrndup(rest, length);

        replace(&rest, xstrdup(rest + length + strspn(rest + length, "/")));
        if (step(&walk, name, &rest, locked, err) < 0)
            return -1;
    }
    if (walk.exists && !walk.status.st_mode && lstat(walk.real, &walk.status) < 0)
        return error_errno(err, "cannot look at %s", walk.real);
    if (walk.exists && S_ISLNK(walk.status.st_mode))
        return error_set(err, EAGAIN, "%s changed while it was being looked at", walk.real);
    judge_links(territory, &walk);
    *ret = walk;
    walk = (Resolved){0};
    return 0;
}

int resolve_path(const Territory *territory, const char *path, Resolved *ret, Error *err)
{
    return resolve_past_lock(territory, path, ret, NULL, err);
}

int resolve_trusted(const Territory *territory, const char *path, Resolved *ret, Error *err)
{
    AUTO_RESOLVED Resolved found = {0};

    if (resolve_path(territory, path, &found, err) < 0)
        return -1;
    if (found.planted) {
        error_set(err, EPERM, "the link %s leads to %s, and a server could have planted it",
                  found.planted, found.real);
        return error_mend(err, "remove the link, or name %s itself if you do mean it", found.real);
    }
    if (!found.exists) {
        error_set(err, ENOENT, "%s does not exist", found.real);
        return error_mend(err, "check the spelling, or create it first");
    }
    *ret = found;
    found = (Resolved){0};
    return 0;
}

void resolved_clear(Resolved *resolved)
{
    for (size_t i = 0; i < resolved->links.count; i++) {
        free(resolved->links.items[i].path);
        free(resolved->links.items[i].content);
    }
    free(resolved->links.items);
    strlist_clear(&resolved->detours);
    free(resolved->real);
    *resolved = (Resolved){0};
}
