/* From one path in an entry to a grant, and whether that grant needs a question. */
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "clients/grants.h"
#include "plan/sensitive.h"

static bool leaves_project_without_cwd(const Site *site, const char *text)
{
    if (!site_path_is_relative(site, text) || !site_starts_elsewhere(site))
        return false;

    AUTO_FREE char *path = path_join(site->workspace, text);
    AUTO_FREE char *real = realpath(path, NULL);

    return real && !site_project_holds(site, real);
}

static const char *project_doubt(const Site *site, const char *text, const char *real)
{
    if (site->is_trusted)
        return NULL;
    if (!real || site_text_may_vary(site, text) || leaves_project_without_cwd(site, text))
        return "a project's file asks for it, and the client decides where it leads";
    return site_project_holds(site, real) ? NULL
                                          : "a project's file asks for it, outside the project";
}

/* NULL where a placeholder may hold the last slash. */
static char *folder_of(const Site *site, const char *text)
{
    const char *slash = strrchr(text, '/');

    if (!site_name_may_vary(site, text))
        return slash ? xstrndup(text, (size_t)(slash - text) ?: 1) : xstrdup(".");

    AUTO_FREE char *path = site_path(site, text);

    return path ? path_parent(path) : NULL;
}

/* As --read and --write take it. NULL where they cannot. */
static char *spell(const char *text, const char *real)
{
    const char *rest = text;

    while (text_starts_with(rest, "../"))
        rest += strlen("../");
    if (path_has_dot_dot(rest) && !text_equal(rest, ".."))
        return real ? xstrdup(real) : NULL;
    return *text == '-' ? xasprintf("./%s", text) : xstrdup(text);
}

static bool covers_home(const Site *site, const char *real)
{
    AUTO_FREE char *home = realpath(site->home, NULL);

    return real && path_is_within(home ?: site->home, real);
}

static bool is_file_or_folder(const char *real)
{
    struct stat status;

    return real && stat(real, &status) == 0 && (S_ISDIR(status.st_mode) || S_ISREG(status.st_mode));
}

static void add(const Site *site, const char *text, bool writes, bool is_guess, Grants *grants)
{
    AUTO_FREE char *path = site_path(site, text);
    AUTO_FREE char *real = path ? realpath(path, NULL) : NULL;
    AUTO_FREE char *value = spell(text, real);
    bool is_wide = covers_home(site, real);

    if (!value || (path && !is_file_or_folder(real))) {
        if (!is_guess)
            strlist_addf(&grants->warnings,
                         "%s is not granted, since there is no such file or folder; make it, and "
                         "add %s for it",
                         text, writes ? "--write" : "--read");
        return;
    }
    if (is_wide && writes)
        strlist_addf(&grants->warnings,
                     "%s is not writable: that would hand over your whole account; add --write for "
                     "the folders that it should change",
                     text);
    if (real && text_equal(real, "/tmp"))
        strlist_add_once(
            &grants->warnings,
            "/tmp holds other programs' files and sockets; a folder of its own would be safer");
    writes &= !is_wide;

    Grant *grant = grants_add(grants, writes ? "--write" : "--read", value);

    if (grant->real)
        return;
    grant->is_relative = site_path_is_relative(site, text);
    grant->doubt = (real ? sensitive_doubt(site->home, real, writes) : NULL)
                       ?: project_doubt(site, text, real);
    if (!grant->doubt && is_wide && (is_guess || !site->is_trusted))
        grant->doubt = "it holds all of your home folder";
    grant->real = TAKE_PTR(real);
}

void grants_add_path(const Site *site, const char *text, ArgumentGrant kind, bool is_guess,
                     Grants *grants)
{
    bool writes = kind == ARGUMENT_WRITE || kind == ARGUMENT_WRITE_FOLDER;

    if (!*text)
        return;
    if (kind == ARGUMENT_READ || kind == ARGUMENT_WRITE) {
        add(site, text, writes, is_guess, grants);
        return;
    }

    AUTO_FREE char *folder = folder_of(site, text);
    AUTO_FREE char *path = folder ? site_path(site, folder) : NULL;
    AUTO_FREE char *real = path ? realpath(path, NULL) : NULL;

    if (!folder) {
        strlist_addf(&grants->warnings, "only the client knows the folder of %s; add %s for it",
                     text, writes ? "--write" : "--read");
    } else if (!covers_home(site, real)) {
        if (writes || !real || !path_is_within(real, "/usr"))
            add(site, folder, writes, is_guess, grants);
    } else if (!writes || is_guess) {
        add(site, text, false, is_guess, grants);
    } else if (!grants->obstacle) {
        grants->obstacle = xasprintf("it writes beside %s, and so would need all of your home "
                                     "folder; move that file into a folder of its own",
                                     text);
    }
}

void grants_add_socket(const Site *site, const char *path, Grants *grants)
{
    AUTO_FREE char *real = realpath(path, NULL);

    if (!real) {
        strlist_addf(&grants->warnings,
                     "%s is not granted, since it does not exist; add --socket for it", path);
        return;
    }

    Grant *grant = grants_add(grants, "--socket", path);

    if (grant->real)
        return;
    grant->doubt = project_doubt(site, path, real) ?: sensitive_doubt(site->home, real, false);
    grant->real = TAKE_PTR(real);
}
