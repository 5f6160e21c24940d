#include "base/path.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

char *path_tidy(const char *path)
{
    char *tidy = xcalloc(strlen(path) + 2, 1);
    char *end = tidy;
    bool absolute = path[0] == '/';

    for (path += strspn(path, "/"); *path; path += strspn(path, "/")) {
        size_t length = strcspn(path, "/");

        if (length != 1 || path[0] != '.') {
            if (absolute || end != tidy)
                *end++ = '/';
            end = mempcpy(end, path, length);
        }
        path += length;
    }
    if (end == tidy)
        *end = absolute ? '/' : '.';
    return tidy;
}

char *path_join(const char *folder, const char *rest)
{
    return xasprintf("%s%s%s", folder, *rest && !text_ends_with(folder, "/") ? "/" : "", rest);
}

char *path_absolute(const char *start, const char *path)
{
    AUTO_FREE char *whole = path[0] == '/' ? xstrdup(path) : path_join(start, path);

    return path_tidy(whole);
}

char *path_parent(const char *path)
{
    const char *slash = strrchr(path, '/');

    if (!slash)
        return xstrdup(".");
    return xstrndup(path, slash == path ? 1 : (size_t)(slash - path));
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

bool path_has_dot_dot(const char *path)
{
    return text_equal(path, "..") || text_starts_with(path, "../") || text_ends_with(path, "/..") ||
           strstr(path, "/../");
}

const char *path_below(const char *path, const char *folder)
{
    size_t length = text_equal(folder, "/") ? 0 : strlen(folder);

    if (strncmp(path, folder, length) != 0)
        return NULL;
    if (path[length] == '\0')
        return path + length;
    return path[length] == '/' ? path + length + 1 : NULL;
}

bool path_is_within(const char *path, const char *folder)
{
    return path_below(path, folder) != NULL;
}
