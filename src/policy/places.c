#include "policy/places.h"

#include <pwd.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"

/* NULL for a relative path, which would let the working folder choose the config file. */
static char *absolute_folder(const char *path)
{
    if (!path || path[0] != '/')
        return NULL;
    return path_has_dot_dot(path) ? realpath(path, NULL) : path_tidy(path);
}

static char *xdg_folder(const char *variable, const char *home, const char *usual)
{
    AUTO_FREE char *folder = absolute_folder(getenv(variable));

    return folder ? path_join(folder, "mcpcage") : path_join(home, usual);
}

int places_find(Places *ret, Error *err)
{
    char *home = absolute_folder(getenv("HOME"));

    if (!home) {
        const struct passwd *account = getpwuid(getuid());

        home = absolute_folder(account ? account->pw_dir : NULL);
    }
    if (!home) {
        error_fill(err, ENOENT, "cannot find the home folder of user %u", getuid());
        return error_mend(err, "set HOME to an absolute path");
    }
    *ret = (Places){
        .home = home,
        .config_folder = xdg_folder("XDG_CONFIG_HOME", home, USUAL_CONFIG_FOLDER),
        .default_store = xdg_folder("XDG_DATA_HOME", home, USUAL_STORE),
    };
    return 0;
}

void places_clear(Places *places)
{
    free(places->home);
    free(places->config_folder);
    free(places->default_store);
    *places = (Places){0};
}

/* A dangling link or a closed folder counts as there: reading it then fails, and says why. */
static bool may_exist(const char *path)
{
    struct stat status;

    return lstat(path, &status) == 0 || (errno != ENOENT && errno != ENOTDIR);
}

static int find_default_config(const Places *places, char **ret, Error *err)
{
    static const char *const near_misses[] = {"config.yml", "config.json"};
    AUTO_FREE char *path = path_join(places->config_folder, "config.yaml");

    if (may_exist(path)) {
        *ret = TAKE_PTR(path);
        return 0;
    }
    for (size_t i = 0; i < ARRAY_LEN(near_misses); i++) {
        AUTO_FREE char *other = path_join(places->config_folder, near_misses[i]);

        if (may_exist(other)) {
            error_fill(err, EINVAL, "%s would be ignored", other);
            return error_mend(err, "rename it to config.yaml, or name it with --config");
        }
    }
    *ret = NULL;
    return 0;
}

int places_find_config(const Places *places, const char *flag, char **ret, Error *err)
{
    const char *named = flag ? flag : getenv(option_by_key("config")->variable);

    if (flag && !*flag)
        return error_set(err, EINVAL, "the config file's path is empty");
    if (!named || !*named)
        return find_default_config(places, ret, err);
    if (text_equal(named, "/dev/null"))
        *ret = NULL;
    else if (text_starts_with(named, "~/"))
        *ret = path_join(places->home, named + strlen("~/"));
    else
        *ret = xstrdup(named);
    return 0;
}
