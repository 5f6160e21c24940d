#include "policy/spec.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
#define NOT_A_PACKAGE "a package is named in a way that mcpcage does not know"

static const char *const GIT_PREFIXES[] = {
    "git+", "git://", "github:", "gitlab:", "bitbucket:", "gist:", NULL};
static const char *const ARCHIVE_ENDINGS[] = {".tgz", ".tar.gz", ".tar", ".whl", ".zip", NULL};

char *without_credentials(const char *text)
{
    char *copy = xstrdup(text);

    for (char *at = copy; (at = strstr(at, "://"));) {
        at += strlen("://");

        const char *sign = memrchr(at, '@', strcspn(at, "/ \t\r\n\""));

        if (sign)
            memmove(at, sign + 1, strlen(sign + 1) + 1);
    }
    return copy;
}

static bool matches_any(const char *text, bool (*matches)(const char *, const char *),
                        const char *const *list)
{
    for (; *list; list++)
        if (matches(text, *list))
            return true;
    return false;
}

static const char *read_address(const char *source, PackageSpec *spec)
{
    AUTO_FREE char *bare = without_credentials(source);

    if (strstr(source, "ssh://"))
        return "a source is reached through ssh, and installs get no keys";
    if (!text_equal(bare, source) || strchr(source, '?'))
        return "the address of a source may hold credentials, which builds do not get";
    if (text_starts_with(source, "git+file://")) {
        const char *path = source + strlen("git+file://");
        size_t length = strcspn(path, "#");
        const char *revision = memrchr(path, '@', length);

        spec->path =
            xstrndup(path, revision && revision[-1] != '/' ? (size_t)(revision - path) : length);
        return path[0] == '/' && !strchr(path, '%') ? NULL : NOT_A_PACKAGE;
    }
    return NULL;
}

static const char *read_source(RunnerTool tool, const char *source, PackageSpec *spec)
{
    bool is_web = text_starts_with(source, "https://") || text_starts_with(source, "http://");
    bool is_archive = matches_any(source, text_ends_with, ARCHIVE_ENDINGS);
    bool is_file = text_starts_with(source, "file:");

    if (is_web || matches_any(source, text_starts_with, GIT_PREFIXES)) {
        spec->kind = is_web && is_archive ? SPEC_URL : SPEC_GIT;
        /* Any other address may be a repository or an archive, which only its server knows. */
        if (is_web && !is_archive && !strstr(source, "git"))
            spec->kind = SPEC_URL;
        return read_address(source, spec);
    }
    if (is_file)
        source += strlen(text_starts_with(source, "file:///") ? "file://" : "file:");
    if (!*source || strpbrk(source, ":[%") || source[0] == '~')
        return NOT_A_PACKAGE;
    if (tool != RUNNER_UV && !is_file && !is_archive && !strchr("./", source[0])) {
        spec->kind = SPEC_GIT; /* OWNER/REPOSITORY */
        return NULL;
    }
    spec->kind = SPEC_PATH;
    spec->path = xstrdup(source);
    return NULL;
}

static bool is_source(const char *text)
{
    return text[0] == '.' || strpbrk(text, "/:") ||
           matches_any(text, text_ends_with, ARCHIVE_ENDINGS);
}

static const char *read_npm(RunnerTool tool, const char *text, PackageSpec *spec)
{
    size_t scope = text[0] == '@' ? strspn(text + 1, NAME_LETTERS) + 2 : 0;

    if (scope && text[scope - 1] != '/')
        return NOT_A_PACKAGE;

    size_t length = scope + strspn(text + scope, NAME_LETTERS);
    const char *rest = text + length;

    if (!scope && (text[0] == '.' || (*rest != '@' && is_source(text))))
        return read_source(tool, text, spec);
    if (length == scope || text[scope] == '.' || (*rest && *rest != '@'))
        return NOT_A_PACKAGE;
    spec->name = xstrndup(text, length);
    if (!*rest || !*++rest)
        return NULL;
    if (is_source(rest) && !text_starts_with(rest, "npm:"))
        return read_source(tool, rest, spec);
    spec->version = xstrdup(rest);
    return NULL;
}

static const char *read_python(const char *text, PackageSpec *spec)
{
    size_t length = strspn(text, NAME_LETTERS);
    const char *rest = text + length;

    if (*rest == '[' && strchr(rest, ']'))
        rest = strchr(rest, ']') + 1;
    rest += strspn(rest, " ");
    if (!isalnum((unsigned char)text[0]) || (*rest != '@' && is_source(text)))
        return read_source(RUNNER_UV, text, spec);
    if (*rest && !strchr("@=<>!~", *rest))
        return NOT_A_PACKAGE;
    spec->name = xstrndup(text, length);
    if (*rest == '@') {
        rest += 1 + strspn(rest + 1, " ");
        if (is_source(rest))
            return read_source(RUNNER_UV, rest, spec);
    }
    if (*rest)
        spec->version = xstrdup(rest);
    return NULL;
}

const char *spec_parse(RunnerTool tool, const char *text, PackageSpec *ret)
{
    *ret = (PackageSpec){.text = xstrdup(text)};
    if (!*text || text[0] == '-')
        return NOT_A_PACKAGE;
    return tool == RUNNER_UV ? read_python(text, ret) : read_npm(tool, text, ret);
}

void spec_clear(PackageSpec *spec)
{
    free(spec->text);
    free(spec->name);
    free(spec->version);
    free(spec->path);
    *spec = (PackageSpec){0};
}
