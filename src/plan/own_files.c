/* Keeps mcpcage's own store and config out of every grant. */
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/configs.h"
#include "plan/cover.h"
#include "policy/places.h"

/* A folder that does not exist yet is made at the start where it must not be left to the server. */
static int hide_own(Planner *planner, const char *own_path, bool will_exist, const char *why,
                    Error *err)
{
    AUTO_RESOLVED Resolved path = {0};

    if (!own_path)
        return 0;
    if (resolve_path(planner->territory, own_path, &path, err) < 0) {
        /* Out of the caller's reach, unless a server has locked the way to it. */
        AUTO_FREE char *area = territory_around(planner->territory, own_path);

        return area ? error_wrap(err, "cannot hide %s", why) : 0;
    }

    const char *link = cover_replaceable_link(planner, &path);

    if (link && !planner->policy->allow_unsafe) {
        error_set(err, EPERM,
                  "the way to %s goes through the link %s, which the server could replace", why,
                  link);
        return error_mend(err, "grant less than the folder of that link, or add --allow-unsafe");
    }
    if (link)
        plan_remark(planner->plan, REMARK_UNSAFE, "the server can replace %s, the link to %s", link,
                    why);
    if (!path.exists) {
        if (!(will_exist ? mounts_showing(planner->mounts, path.real) != NULL
                         : cover_is_writable(planner, path.real)))
            return 0;
        strlist_add_once(&planner->plan->own_folders, path.real);
        path.status.st_mode = S_IFDIR;
    }
    return cover_hide(planner, &path, HIDE_OWN, why, err);
}

/* Returns 1 for a config file that `territory`'s store has not seen, and so has hidden from nobody.
 */
static int vet_config(Planner *planner, const Territory *territory, Resolved *file, Error *err)
{
    AUTO_STRLIST StrList known = {0};

    if (resolve_path(territory, planner->policy->config_file, file, err) < 0)
        return -1;
    if (!file->exists || !S_ISREG(file->status.st_mode))
        return 0; /* A pipe, or /dev/null. */
    if (file->planted) {
        error_set(err, EPERM,
                  "the way to the config file goes through the link %s, and a server could have "
                  "planted it",
                  file->planted);
        return error_mend(err, "name %s itself with --config if you do mean it", file->real);
    }
    if (configs_read(territory->store, &known, err) < 0)
        return -1;
    return !strlist_has(&known, file->real);
}

/* A file that a server wrote can name a store that knows nothing of that server. */
static int vet_config_elsewhere(Planner *planner, char *store, Error *err)
{
    AUTO_RESOLVED Resolved file = {0};
    const Territory other = {.store = store};
    int is_new = vet_config(planner, &other, &file, err);
    AUTO_FREE char *area = is_new > 0 ? territory_around(&other, file.real) : NULL;

    if (area)
        plan_remark(planner->plan, REMARK_WARNING,
                    "a server of the store %s could write %s, so check that it says what you mean",
                    store, file.real);
    return is_new < 0 ? -1 : 0;
}

/* Also without a sandbox, which may be just what a planted file asks for. */
int plan_config(Planner *planner, Error *err)
{
    const Policy *policy = planner->policy;
    AUTO_RESOLVED Resolved file = {0};
    int is_new = policy->config_file ? vet_config(planner, planner->territory, &file, err) : 0;

    if (is_new < 0)
        return -1;
    if (is_new)
        planner->plan->new_config = xstrdup(file.real);

    AUTO_FREE char *doubt = is_new ? configs_doubt(planner->territory->store, file.real) : NULL;

    if (doubt)
        plan_remark(planner->plan, REMARK_WARNING, "%s", doubt);
    if (!policy->config_file || text_equal(policy->store, policy->default_store))
        return 0;
    return vet_config_elsewhere(planner, policy->default_store, err);
}

/* Clients pass no XDG variables on, so their servers use these, whatever a shell's servers use. */
static int hide_usual_places(Planner *planner, Error *err)
{
    const Policy *policy = planner->policy;
    AUTO_FREE char *store = path_join(policy->home, USUAL_STORE);
    AUTO_FREE char *config = path_join(policy->home, USUAL_CONFIG_FOLDER);

    if (!text_equal(store, policy->default_store) &&
        hide_own(planner, store, false, "mcpcage's store", err) < 0)
        return -1;
    return text_equal(config, policy->config_folder)
               ? 0
               : hide_own(planner, config, false, "mcpcage's config", err);
}

static int hide_other_configs(Planner *planner, const StrList *known, Error *err)
{
    for (size_t i = 0; i < known->count; i++) {
        AUTO_RESOLVED Resolved file = {0};

        if (!mounts_showing(planner->mounts, known->items[i]))
            continue;
        if (resolve_path(planner->territory, known->items[i], &file, err) < 0)
            return error_wrap(err, "cannot hide a config file of mcpcage");
        if (file.exists &&
            cover_hide(planner, &file, HIDE_UNLESS_NAMED, "a config file of mcpcage", err) < 0)
            return -1;
    }
    return 0;
}

int plan_own_files(Planner *planner, Error *err)
{
    const Policy *policy = planner->policy;
    AUTO_FREE char *default_config = path_join(policy->config_folder, "config.yaml");
    StrList *known = &planner->plan->known_configs;

    if (configs_read(planner->territory->store, known, err) < 0 ||
        hide_own(planner, policy->store, true, "mcpcage's store", err) < 0 ||
        hide_own(planner, policy->default_store, false, "mcpcage's store", err) < 0 ||
        hide_own(planner, policy->config_folder, false, "mcpcage's config", err) < 0 ||
        hide_usual_places(planner, err) < 0 || hide_other_configs(planner, known, err) < 0)
        return -1;
    /* It may be a link out of that folder. */
    if (access(default_config, F_OK) == 0 &&
        hide_own(planner, default_config, false, "mcpcage's config", err) < 0)
        return -1;
    return hide_own(planner, policy->config_file, false, "mcpcage's config", err);
}
