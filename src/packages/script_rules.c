#include "packages/script_rules.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

enum {
    FIRST_NPM_WITH_LIST = 12 /* Earlier ones run every script, unless they are told to be strict. */
};

static bool has_scripts(const NodePackage *package)
{
    return package->scripts.count || package->needs_gyp;
}

/* pnpm builds only the packages that its command line names. */
static bool pnpm_allows(const Installer *installer, const NodePackage *package)
{
    const Runner *runner = &installer->request->runner;
    AUTO_FREE char *option = xasprintf("--allow-build=%s", package->name);

    for (size_t i = 0; i < runner->specs.count; i++)
        if (text_equal(runner->specs.items[i].name ?: installer->found.package, package->name))
            return true;
    return strlist_has(&runner->options, option);
}

static bool npm_lists(const Installer *installer, const NodePackage *package)
{
    AUTO_FREE char *exact = xasprintf("%s@%s", package->name, package->version);
    AUTO_STRLIST StrList listed = {0};

    npm_setting_list(&installer->settings, "allow-scripts", &listed);
    return strlist_has(&listed, package->name) || strlist_has(&listed, exact);
}

bool node_package_has_work(const Installer *installer, const NodePackage *package)
{
    if (!has_scripts(package) || installer->settings.ignores_scripts)
        return false;
    if (installer->request->runner.tool == RUNNER_PNPM)
        return pnpm_allows(installer, package);
    return !strlist_has(&installer->found.unbuilt, package->name);
}

/* It may be a version manager's shim, so only a run can tell. */
static int ask_major_version(Installer *installer, long *ret, Error *err)
{
    AUTO_STEP Step step = {
        .kind = STEP_DOWNLOAD, .what = "asking npm for its version", .is_quiet = true, .cwd = "/"};
    const StrList *lines = &step.transcript.lines;

    step_add(&step, "--version", NULL);
    if (step_run(installer, &step, err) < 0)
        return -1;
    for (size_t i = 0; i < lines->count; i++) {
        if (isdigit((unsigned char)lines->items[i][0])) {
            *ret = strtol(lines->items[i], NULL, 10);
            return 0;
        }
    }
    return error_set(err, EPROTO, "'npm --version' gave no version");
}

int script_rules_settle(Installer *installer, const NodePackages *packages, Error *err)
{
    const Settings *settings = &installer->settings;
    AUTO_STRLIST StrList unlisted = {0};
    long major = 0;

    /* In a build from source, npm has applied its rule itself. */
    if (installer->request->runner.tool != RUNNER_NPM || installer->found.is_from_source ||
        settings->ignores_scripts || npm_setting_is_on(settings, "dangerously-allow-all-scripts"))
        return 0;
    for (size_t i = 0; i < packages->count; i++)
        if (has_scripts(&packages->items[i]) && !npm_lists(installer, &packages->items[i]))
            strlist_add_once(&unlisted, packages->items[i].name);
    if (!unlisted.count)
        return 0;

    AUTO_FREE char *names = strlist_join(&unlisted, ",");
    AUTO_FREE char *message = xasprintf("npm's allow-scripts does not list %s", names);
    AUTO_FREE char *mend = xasprintf("to run their scripts, add --allow-scripts=%s to npx", names);

    if (npm_setting_is_on(settings, "strict-allow-scripts")) {
        error_fill(err, EPERM, "%s, and strict-allow-scripts is set", message);
        return error_mend(err, "%s", mend);
    }
    if (ask_major_version(installer, &major, err) < 0)
        return -1;
    if (major < FIRST_NPM_WITH_LIST)
        return 0;
    for (size_t i = 0; i < unlisted.count; i++)
        strlist_add(&installer->found.unbuilt, unlisted.items[i]);
    notify(installer->notifier, &(Notice){NOTICE_WARNING, "warning", message, mend, NULL});
    return 0;
}
