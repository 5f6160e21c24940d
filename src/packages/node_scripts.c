#include "packages/node_scripts.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/remove.h"
#include "base/text.h"
#include "packages/script_rules.h"
#include "plan/system.h"

/* Only a script has the package manager's own node-gyp on its PATH. */
static const char GYP_PROJECT[] =
    "{\"scripts\": {\"gyp\": \"cd \\\"$MCPCAGE_PACKAGE\\\" && node-gyp rebuild\"}}\n";

/* These download a browser into the home folder, which a script does not share with the server. */
static const struct {
    const char *pattern, *variable;
} DOWNLOADERS[] = {
    {"puppeteer", "PUPPETEER_CACHE_DIR"},
    {"playwright-chromium", "PLAYWRIGHT_BROWSERS_PATH"},
    {"playwright-firefox", "PLAYWRIGHT_BROWSERS_PATH"},
    {"playwright-webkit", "PLAYWRIGHT_BROWSERS_PATH"},
    {"@playwright/browser-*", "PLAYWRIGHT_BROWSERS_PATH"},
};

void node_step_prepare(const Installer *installer, Step *step)
{
    static const char *const for_npm[] = {"npm_config_update_notifier=false",
                                          "npm_config_audit=false", "npm_config_fund=false",
                                          "npm_config_color=false", NULL};
    const Request *request = installer->request;
    AUTO_FREE char *bin = path_parent(request->node ?: "/");
    AUTO_FREE char *prefix = path_parent(bin);
    AUTO_FREE char *headers = path_join(prefix, "include/node");

    for (const char *const *entry = for_npm; *entry; entry++)
        strlist_add(&step->env, *entry);
    if (request->runner.tool == RUNNER_PNPM)
        step_add(step, "--config.manage-package-manager-versions=false",
                 "--config.package-manager-strict=false", "--config.verify-deps-before-run=false",
                 "--config.enable-pre-post-scripts=false", "--ignore-workspace", NULL);
    if (step->kind == STEP_DOWNLOAD || access(headers, F_OK) < 0)
        return;
    strlist_addf(&step->env, "npm_config_nodedir=%s", prefix);
    if (!system_covers(headers))
        strlist_add(&step->grants, headers);
}

/* Opens the folder that holds `path`, which is below the tree. */
static int open_parent(const Installer *installer, const char *path, Error *err)
{
    AUTO_FREE char *whole = path_join(installer->install.tree, path);
    AUTO_FREE char *parent = path_parent(whole);
    int fd = open_no_links(AT_FDCWD, parent, O_RDONLY | O_DIRECTORY, 0);

    return fd < 0 ? error_errno(err, "cannot open %s", parent) : fd;
}

static int remove_from_tree(const Installer *installer, const char *path, Error *err)
{
    AUTO_CLOSE int parent = open_parent(installer, path, err);

    return parent < 0 ? -1 : remove_tree(parent, path_name(path), err);
}

static int add_downloads(Installer *installer, const NodePackage *package, Step *step, Error *err)
{
    for (size_t i = 0; i < ARRAY_LEN(DOWNLOADERS); i++) {
        const char *variable = DOWNLOADERS[i].variable;
        AUTO_FREE char *entry = xasprintf("%s=%s", variable, variable);
        AUTO_CLOSE int top = -1;
        AUTO_CLOSE int made = -1;

        if (fnmatch(DOWNLOADERS[i].pattern, package->name, 0) != 0)
            continue;
        if ((top = open_parent(installer, variable, err)) < 0 ||
            dir_ensure_beneath(top, variable, 0755, &made, err) < 0)
            return -1;
        strlist_take(&step->write, path_join(installer->install.tree, variable));
        strlist_addf(&step->env, "%s=%s/%s", variable, installer->install.tree, variable);
        strlist_add_once(&installer->found.env, entry);
    }
    return 0;
}

/* gyp writes the makefiles for node-addon-api one folder below that package's own place. For a
 * package in a scope, that is beside it. Gives the folder, if it was made for this. */
static char *make_room_for_gyp(const Installer *installer, const NodePackage *package)
{
    const char *top = package->path + strlen("node_modules/");
    AUTO_FREE char *scope = xstrndup(top, strcspn(top, "/"));
    AUTO_FREE char *path = xasprintf("node_modules/%s/node-addon-api", scope);
    Error ignored;
    AUTO_CLOSE int parent = strchr(top, '/') ? open_parent(installer, path, &ignored) : -1;

    return parent >= 0 && mkdirat(parent, "node-addon-api", 0755) == 0 ? TAKE_PTR(path) : NULL;
}

static int run_script(Installer *installer, const NodePackage *package, const char *event,
                      const char *gyp_room, bool has_inner, Error *err)
{
    const char *tree = installer->install.tree;
    AUTO_FREE char *folder = path_join(tree, package->path);
    AUTO_FREE char *what = event ? xasprintf("running the %s script of %s", event, package->name)
                                 : xasprintf("building %s", package->name);
    AUTO_FREE char *project = NULL;
    AUTO_STEP Step step = {.kind = STEP_SCRIPT, .what = what, .cwd = folder};

    strlist_add(&step.read, tree);
    strlist_add(&step.write, folder);
    if (has_inner)
        strlist_take(&step.read, path_join(folder, "node_modules"));
    if (gyp_room)
        strlist_take(&step.write, path_join(tree, gyp_room));
    if (!event) {
        if (installer_scratch(installer, "gyp", &project, err) < 0 ||
            installer_write(project, "package.json", GYP_PROJECT, err) < 0)
            return -1;
        step.cwd = project;
        strlist_add(&step.read, project);
        strlist_addf(&step.env, "MCPCAGE_PACKAGE=%s", folder);
    }
    node_step_prepare(installer, &step);
    /* With --ignore-scripts, npm runs the named script without those before and after it. */
    if (installer->request->runner.tool == RUNNER_NPM)
        step_add(&step, "--ignore-scripts", "--force", "--prefix", step.cwd, NULL);
    else
        step.bin_folder = path_join(tree, "node_modules/.bin");
    step_add(&step, "--silent", "run", event ?: "gyp", NULL);
    return add_downloads(installer, package, &step, err) < 0 ? -1 : step_run(installer, &step, err);
}

static bool holds_others(const NodePackages *packages, const NodePackage *package)
{
    for (size_t i = 0; i < packages->count; i++)
        if (&packages->items[i] != package &&
            path_is_within(packages->items[i].path, package->path) &&
            !packages->items[i].is_dropped)
            return true;
    return false;
}

static int run_package(Installer *installer, const NodePackages *packages, NodePackage *package,
                       Error *err)
{
    AUTO_FREE char *gyp_room = make_room_for_gyp(installer, package);
    bool has_inner = holds_others(packages, package);
    int result =
        package->needs_gyp ? run_script(installer, package, NULL, gyp_room, has_inner, err) : 0;

    for (size_t i = 0; result == 0 && i < package->scripts.count; i++)
        result =
            run_script(installer, package, package->scripts.items[i], gyp_room, has_inner, err);
    if (result < 0 && (err->code != STEP_FAILED || !package->is_optional))
        return err->code == STEP_FAILED && !err->mend[0] ? error_mend(err, STEP_MEND_OF_SCRIPT)
                                                         : -1;
    if (gyp_room && remove_from_tree(installer, gyp_room, err) < 0)
        return -1;
    if (result == 0)
        return 0;
    progress_say(installer->request->policy->name, "leaving out %s, which is optional",
                 package->name);
    for (size_t i = 0; i < packages->count; i++)
        packages->items[i].is_dropped |= path_is_within(packages->items[i].path, package->path);
    return remove_from_tree(installer, package->path, err);
}

int node_scripts_run(Installer *installer, Error *err)
{
    AUTO_NODE_PACKAGES NodePackages packages = {0};

    if (node_packages_read(installer->install.tree, &packages, err) < 0)
        return -1;
    for (size_t i = 0; i < packages.count; i++)
        if (!packages.items[i].is_dropped && node_package_has_work(installer, &packages.items[i]) &&
            run_package(installer, &packages, &packages.items[i], err) < 0)
            return -1;
    return 0;
}
