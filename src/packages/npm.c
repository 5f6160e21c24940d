/* Installing with npm or pnpm. Both are told to hoist and to copy, so that their trees are alike
 * and share no file with a cache. */
#include <fcntl.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/remove.h"
#include "base/text.h"
#include "packages/node_scripts.h"
#include "packages/script_rules.h"

#define NEEDS_BUILD "a dependency comes from git, and must be built"

enum {
    MAX_LOCK_BYTES = 64 << 20
};

/* Despite --ignore-scripts, some versions of npm run the `prepare` script of a git dependency. In
 * a download, the package manager can therefore start no program but those that it waits for, which
 * are its own probes and the user's token helper. */
static const char GUARD[] =
    "require('child_process').ChildProcess.prototype.spawn = ({ file }) => {\n"
    "  // After any error, pnpm looks for its children with ps.\n"
    "  if (file !== 'ps') require('fs').writeSync(2, '" NEEDS_BUILD "\\n');\n"
    "  throw new Error('a download may start no program');\n"
    "};\n";

/* They note where each package came from, and an address may hold credentials. */
static const char *const LOCK_FILES[] = {
    "package-lock.json",
    "pnpm-lock.yaml",
    "node_modules/.package-lock.json",
    "node_modules/.modules.yaml",
    "node_modules/.pnpm",
    "node_modules/.pnpm-workspace-state-v1.json",
    ".cache",
};

static bool uses_pnpm(const Installer *installer)
{
    return installer->request->runner.tool == RUNNER_PNPM;
}

/* Left alone, either would try an unreachable registry for longer than a client waits. */
static void add_common(const Installer *installer, Step *step, const char *cache)
{
    const char *prefix = uses_pnpm(installer) ? "--config." : "--";

    node_step_prepare(installer, step);
    strlist_addf(&step->argv, "%sfetch-retry-mintimeout=1000", prefix);
    strlist_addf(&step->argv, "%sfetch-retry-maxtimeout=2000", prefix);
    if (uses_pnpm(installer))
        step_add(step, "--store-dir", cache, "--config.node-linker=hoisted",
                 "--config.package-import-method=clone-or-copy",
                 "--config.side-effects-cache=false", "--config.prefer-symlinked-executables=false",
                 "--config.strict-dep-builds=false", "--config.cache-dir=.cache",
                 "--ignore-pnpmfile", "--reporter=append-only", NULL);
    else
        step_add(step, "--cache", cache, "--prefix", step->cwd, "--global=false", "--dry-run=false",
                 "--package-lock-only=false", "--bin-links", "--install-links=false",
                 "--install-strategy=hoisted", "--workspaces=false", "--loglevel=warn", NULL);
    strlist_add_once(&step->write, cache);
    step_add_options(step, installer->request,
                     uses_pnpm(installer) ? "--allow-build" : "--allow-scripts");
}

/* Gives the cache, which also holds the public part of the user's settings. */
static int prepare_build(const Installer *installer, Step *step, char **ret_cache, Error *err)
{
    const Settings *settings = &installer->settings;
    AUTO_FREE char *npmrc = strlist_join(&settings->public_npmrc, "\n");

    if (installer_scratch(installer, "build-cache", ret_cache, err) < 0 ||
        installer_write(*ret_cache, "npmrc", npmrc, err) < 0)
        return -1;
    strlist_add(&step->write, *ret_cache);
    strlist_addf(&step->env, "npm_config_userconfig=%s/npmrc", *ret_cache);
    if (!uses_pnpm(installer))
        return 0;
    strlist_addf(&step->env, "pnpm_config_userconfig=%s/npmrc", *ret_cache);
    strlist_addf(&step->env, "XDG_CONFIG_HOME=%s/config", *ret_cache);
    return installer_write(*ret_cache, "config/pnpm/config.yaml", settings->public_pnpm_yaml, err);
}

static int take_archive(const char *from, const char *to, Error *err)
{
    AUTO_STRLIST StrList names = {0};
    struct stat status;

    if (dir_list(AT_FDCWD, from, 1, &names, err) < 0)
        return -1;

    AUTO_FREE char *path = names.count ? path_join(from, names.items[0]) : NULL;

    if (!path || lstat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return error_set(err, EINVAL, "its build left no archive");
    return rename(path, to) < 0 ? error_errno(err, "cannot move %s", path) : 0;
}

static int run_source_step(Installer *installer, const PackageSpec *spec, const char *folder,
                           const char *out, Error *err)
{
    AUTO_FREE char *what = xasprintf("building %s", spec->text);
    AUTO_FREE char *cache = NULL;
    AUTO_STEP Step step = {.kind = STEP_SOURCE, .what = what, .cwd = folder};

    if (prepare_build(installer, &step, &cache, err) < 0)
        return -1;
    strlist_add(&step.write, folder);
    if (out && uses_pnpm(installer))
        node_step_prepare(installer, &step);
    else
        add_common(installer, &step, cache);
    if (installer->settings.ignores_scripts)
        strlist_add(&step.env, "npm_config_ignore_scripts=true");
    if (!out) {
        step_add(&step, "install", NULL);
        return step_run(installer, &step, err);
    }
    strlist_add(&step.write, out);
    if (spec->kind == SPEC_GIT && spec->path)
        strlist_add(&step.grants, spec->path);
    /* To `npm pack`, the line's own repository is no root's dependency. */
    if (spec->kind == SPEC_GIT &&
        text_equal(npm_setting(&installer->settings, "allow-git"), "root"))
        step_add(&step, "--allow-git=all", NULL);
    step_add(&step, "pack", "--pack-destination", out, "--loglevel=error",
             spec->kind == SPEC_GIT ? spec->text : NULL, NULL);
    return step_run(installer, &step, err);
}

/* Turns a repository or a folder into an archive, which is then installed like any other. */
static int pack(Installer *installer, const PackageSpec *spec, const char *archive, Error *err)
{
    AUTO_FREE char *folder = NULL;
    AUTO_FREE char *out = NULL;

    if (installer_scratch(installer, "source", &folder, err) < 0 ||
        installer_scratch(installer, "packed", &out, err) < 0)
        return -1;
    if (spec->kind == SPEC_PATH && (step_copy(installer, spec->path, folder, err) < 0 ||
                                    run_source_step(installer, spec, folder, NULL, err) < 0))
        return -1;
    if (run_source_step(installer, spec, folder, out, err) < 0)
        return -1;
    return take_archive(out, archive, err);
}

typedef struct {
    char *folder; /* Holds the guard, and the archives that were built. */
    StrList specs;
    StrList grants;
    bool has_archives;
} Inputs;

static void inputs_clear(Inputs *inputs)
{
    free(inputs->folder);
    strlist_clear(&inputs->specs);
    strlist_clear(&inputs->grants);
}

static int add_input(Installer *installer, const PackageSpec *spec, Inputs *inputs, Error *err)
{
    AUTO_FREE char *archive = xasprintf("%s/%zu.tgz", inputs->folder, inputs->specs.count);
    struct stat status = {0};

    if (spec->path && stat(spec->path, &status) < 0)
        return error_errno(err, "cannot read %s", spec->path);

    bool needs_packing = spec->kind == SPEC_GIT ? !uses_pnpm(installer) : S_ISDIR(status.st_mode);

    if (needs_packing && pack(installer, spec, archive, err) < 0)
        return -1;
    inputs->has_archives |= needs_packing;
    if (spec->path && !needs_packing)
        strlist_add(&inputs->grants, spec->path);
    if (needs_packing || spec->kind == SPEC_PATH)
        strlist_addf(&inputs->specs, "%s%sfile:%s", spec->name ?: "", spec->name ? "@" : "",
                     needs_packing ? archive : spec->path);
    else
        strlist_add(&inputs->specs, spec->text);
    return 0;
}

static void forbid_code(Step *step)
{
    /* The path is relative, since NODE_OPTIONS has rules of its own for quotes. */
    strlist_add(&step->env, "NODE_OPTIONS=--require=../work/inputs/guard.cjs");
    step_add(step, "--ignore-scripts", NULL);
}

/* As `pnpm dlx` does. Only the source itself knows the name of a package that the line does not. */
static void allow_named_builds(const Runner *runner, Step *step)
{
    for (size_t i = 0; i < runner->specs.count; i++) {
        if (!runner->specs.items[i].name) {
            step_add(step, "--config.dangerously-allow-all-builds=true", NULL);
            return;
        }
    }
    for (size_t i = 0; i < runner->specs.count; i++)
        strlist_addf(&step->argv, "--allow-build=%s", runner->specs.items[i].name);
    for (size_t i = 0; i < runner->options.count; i++)
        if (text_starts_with(runner->options.items[i], "--allow-build="))
            strlist_add(&step->argv, runner->options.items[i]);
}

/* pnpm copies any folder that a package names as a dependency, and a download sees the shared
 * store and the user's keys. The line's own folders have become archives by now. */
static int vet_pnpm_lock(const Installer *installer, bool *needs_build, Error *err)
{
    AUTO_FREE char *text = NULL;

    if (file_read(installer->install.fd, "tree/pnpm-lock.yaml", MAX_LOCK_BYTES, &text, NULL, err) <
        0)
        return -1;
    if (strstr(text, "type: directory")) {
        error_fill(err, EPERM, "a package names a folder of this machine as a dependency");
        return error_mend(err, "do not use this package until you know why");
    }
    /* pnpm 12 is no Node program, so it passes the guard, and leaves a repository unbuilt. */
    *needs_build = strstr(text, "type: git") || strstr(text, "gitHosted: true");
    return 0;
}

/* As STEP_SOURCE, it builds what comes from git, and runs the install scripts as well. */
static int fill_tree(Installer *installer, const Inputs *inputs, StepKind kind, bool *needs_build,
                     Error *err)
{
    const Request *request = installer->request;
    const char *tree = installer->install.tree;
    AUTO_FREE char *what =
        xasprintf("%s %s with %s", kind == STEP_DOWNLOAD ? "downloading" : "building",
                  request->runner.specs.items[0].text, runner_tool_name(request->runner.tool));
    AUTO_FREE char *cache = NULL;
    AUTO_STEP Step step = {.kind = kind, .what = what, .cwd = tree};

    if (installer_empty_tree(installer, err) < 0 ||
        installer_write(tree, "package.json", "{\"private\": true}\n", err) < 0 ||
        (kind == STEP_DOWNLOAD ? installer_cache(installer, &cache, err)
                               : prepare_build(installer, &step, &cache, err)) < 0)
        return -1;
    add_common(installer, &step, cache);
    strlist_add(&step.write, tree);
    strlist_add(&step.read, inputs->folder);
    if (kind == STEP_DOWNLOAD)
        forbid_code(&step);
    else if (installer->settings.ignores_scripts)
        step_add(&step, "--ignore-scripts", NULL);
    else if (uses_pnpm(installer))
        allow_named_builds(&request->runner, &step);
    if (uses_pnpm(installer))
        step_add(&step, "add", "--save-prod", "--config.lockfile=true", "--lockfile-dir", tree,
                 "--config.git-branch-lockfile=false", NULL);
    else
        step_add(&step, "install", "--save", "--save-prod", NULL);
    if (inputs->has_archives && !uses_pnpm(installer) &&
        text_equal(npm_setting(&installer->settings, "allow-file"), "none"))
        step_add(&step, "--allow-file=root", NULL);
    for (size_t i = 0; i < inputs->specs.count; i++)
        strlist_add(&step.argv, inputs->specs.items[i]);
    for (size_t i = 0; i < inputs->grants.count; i++)
        strlist_add(&step.grants, inputs->grants.items[i]);

    int result = step_run(installer, &step, err);

    *needs_build = result < 0
                       ? err->code == STEP_FAILED && transcript_has(&step.transcript, NEEDS_BUILD)
                       : transcript_has(&step.transcript, "has to be built");
    installer->found.is_from_source = kind == STEP_SOURCE;
    /* npm only warns of a file that did not fit, and succeeds if there is room again later. */
    if (result == 0 && (transcript_has(&step.transcript, "TAR_ENTRY_ERROR ENOSPC") ||
                        transcript_has(&step.transcript, "TAR_ENTRY_ERROR EDQUOT"))) {
        error_fill(err, ENOSPC, "npm could not write every file: ENOSPC, the disk is full");
        return error_mend(err, STEP_MEND_OF_FULL_DISK);
    }
    if (result == 0 && kind == STEP_DOWNLOAD && !*needs_build && uses_pnpm(installer))
        return vet_pnpm_lock(installer, needs_build, err);
    return result;
}

static int remove_lock_files(const Installer *installer, Error *err)
{
    for (size_t i = 0; i < ARRAY_LEN(LOCK_FILES); i++) {
        AUTO_FREE char *path = path_join(installer->install.tree, LOCK_FILES[i]);
        AUTO_FREE char *folder = path_parent(path);
        AUTO_CLOSE int fd = open_no_links(AT_FDCWD, folder, O_RDONLY | O_DIRECTORY, 0);

        if (fd < 0)
            return error_errno(err, "cannot open %s", folder);
        if (remove_tree(fd, path_name(path), err) < 0)
            return -1;
    }
    return 0;
}

/* A source's name is the one dependency that the command line does not name. */
static char *name_of_server(const Installer *installer)
{
    const PackageSpecs *specs = &installer->request->runner.specs;
    AUTO_FREE char *path = path_join(installer->install.tree, "package.json");
    AUTO_JSON json_t *manifest = manifest_read(AT_FDCWD, path);
    json_t *dependencies = json_object_get(manifest, "dependencies");

    for (size_t i = 1; i < specs->count; i++)
        (void)json_object_del(dependencies, specs->items[i].name ?: "");
    return xstrdup(specs->items[0].name ?: json_object_iter_key(json_object_iter(dependencies)) ?: "");
}

static int survey(Installer *installer, Error *err)
{
    AUTO_NODE_PACKAGES NodePackages packages = {0};
    Findings *found = &installer->found;

    if (node_packages_read(installer->install.tree, &packages, err) < 0 ||
        script_rules_settle(installer, &packages, err) < 0)
        return -1;
    found->package = name_of_server(installer);
    found->bin_folder = xstrdup("node_modules/.bin");
    for (size_t i = 0; i < packages.count; i++) {
        const NodePackage *package = &packages.items[i];
        const char *place = package->path + strlen("node_modules/");

        strlist_addf(&found->contents, "%s@%s", place, package->version);
        found->needs_runtime |= node_package_has_work(installer, package);
        if (!text_equal(place, found->package))
            continue;

        AUTO_FREE char *path =
            xasprintf("%s/%s/package.json", installer->install.tree, package->path);
        AUTO_JSON json_t *manifest = manifest_read(AT_FDCWD, path);

        found->version = xstrdup(package->version);
        found->default_bin = manifest_default_bin(manifest);
    }
    strlist_sort(&found->contents);
    return found->version
               ? 0
               : error_set(err, ENOENT, "the package is missing from what was installed");
}

static int fetch(Installer *installer, Error *err)
{
    const PackageSpecs *specs = &installer->request->runner.specs;
    __attribute__((cleanup(inputs_clear))) Inputs inputs = {0};
    bool needs_build = false;
    int result = 0;

    /* For another Node, the same files are built again. That needs no registry. */
    if (installer->outdated)
        return step_copy(installer, installer->outdated->tree, installer->install.tree, err) < 0
                   ? -1
                   : survey(installer, err);
    if (installer_scratch(installer, "inputs", &inputs.folder, err) < 0 ||
        installer_write(inputs.folder, "guard.cjs", GUARD, err) < 0)
        return -1;
    for (size_t i = 0; i < specs->count; i++) {
        if (add_input(installer, &specs->items[i], &inputs, err) < 0)
            return -1;
        needs_build |= specs->items[i].kind == SPEC_GIT && uses_pnpm(installer);
    }
    if (!needs_build)
        result = fill_tree(installer, &inputs, STEP_DOWNLOAD, &needs_build, err);
    if (needs_build)
        result = fill_tree(installer, &inputs, STEP_SOURCE, &needs_build, err);
    return result < 0 || remove_lock_files(installer, err) < 0 ? -1 : survey(installer, err);
}

static int build(Installer *installer, Error *err)
{
    return installer->found.is_from_source ? 0 : node_scripts_run(installer, err);
}

const Ecosystem NODE_ECOSYSTEM = {fetch, build};
