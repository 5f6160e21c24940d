/* Installing with `uv tool install`, which resolves as uvx does. A download takes wheels only,
 * since uv runs a source distribution's code even to learn what it depends on. */
#include <ctype.h>
#include <fcntl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/remove.h"
#include "base/text.h"
#include "packages/step.h"

enum {
    MAX_ENTRIES = 65536
};

typedef struct {
    StrList specs, grants, copies;
    char *constraints; /* A folder with the versions to keep, or NULL. */
    bool needs_build;  /* There is a source among the specs, or the download has met one. */
    bool needs_python; /* None on this host will do. */
    char *site;        /* The real path of site-packages, once it is there. */
} Job;

static void job_clear(Job *job)
{
    strlist_clear(&job->specs);
    strlist_clear(&job->grants);
    strlist_clear(&job->copies);
    free(job->constraints);
    free(job->site);
}

static int add_spec(Installer *installer, const PackageSpec *spec, Job *job, Error *err)
{
    AUTO_FREE char *name = xasprintf("source-%zu", job->specs.count);
    AUTO_FREE char *copy = NULL;
    struct stat status = {0};

    if (spec->path && stat(spec->path, &status) < 0)
        return error_errno(err, "cannot read %s", spec->path);
    /* Build back ends write into the folder that they build. */
    if (spec->kind == SPEC_PATH && S_ISDIR(status.st_mode)) {
        if (installer_scratch(installer, name, &copy, err) < 0 ||
            step_copy(installer, spec->path, copy, err) < 0)
            return -1;
        strlist_add(&job->copies, copy);
    } else if (spec->path) {
        strlist_add(&job->grants, spec->path);
    }
    job->needs_build |= spec->kind != SPEC_REGISTRY && !text_ends_with(spec->text, ".whl");
    if (spec->kind == SPEC_PATH)
        strlist_addf(&job->specs, "%.*s%s", spec->name ? (int)strcspn(spec->text, "@") + 1 : 0,
                     spec->text, copy ?: spec->path);
    else
        strlist_add(&job->specs, spec->text);
    return 0;
}

/* For another Python, the pinned versions are installed again. */
static int keep_versions(Installer *installer, Job *job, Error *err)
{
    const json_t *contents = json_object_get(installer->outdated->record, "contents");
    AUTO_STRLIST StrList lines = {0};

    for (size_t i = 0; i < json_array_size(contents); i++)
        strlist_addf(&lines, "%s\n", json_string_value(json_array_get(contents, i)) ?: "");

    AUTO_FREE char *text = strlist_join(&lines, "");

    if (installer_scratch(installer, "constraints", &job->constraints, err) < 0)
        return -1;
    return installer_write(job->constraints, "versions.txt", text, err);
}

/* As several files, so that uv merges them as it does the user's own. */
static int add_public_settings(const UvTexts *texts, const char *cache, Step *step, Error *err)
{
    strlist_addf(&step->env, "XDG_CONFIG_DIRS=%s/system", cache);
    strlist_addf(&step->env, "XDG_CONFIG_HOME=%s/user", cache);
    if (texts->named)
        strlist_addf(&step->env, "UV_CONFIG_FILE=%s/named.toml", cache);
    if (installer_write(cache, "system/uv/uv.toml", texts->of_system ?: "", err) < 0 ||
        installer_write(cache, "user/uv/uv.toml", texts->of_user ?: "", err) < 0)
        return -1;
    return texts->named ? installer_write(cache, "named.toml", texts->named, err) : 0;
}

static int add_cache(Installer *installer, Step *step, Error *err)
{
    AUTO_FREE char *cache = NULL;

    if ((step->kind == STEP_DOWNLOAD
             ? installer_cache(installer, &cache, err)
             : installer_scratch(installer, "build-cache", &cache, err)) < 0)
        return -1;
    strlist_add(&step->write, cache);
    step_add(step, "--cache-dir", cache, "--no-progress", "--color=never",
             "--keyring-provider=disabled", NULL);
    return step->kind == STEP_DOWNLOAD
               ? 0
               : add_public_settings(&installer->settings.public_uv_toml, cache, step, err);
}

static void add_job(const Job *job, Step *step)
{
    for (size_t i = 0; i < job->grants.count; i++)
        strlist_add(&step->grants, job->grants.items[i]);
    for (size_t i = 0; i < job->copies.count; i++)
        strlist_add(&step->write, job->copies.items[i]);
    if (job->constraints) {
        strlist_add(&step->read, job->constraints);
        strlist_addf(&step->argv, "--constraints=%s/versions.txt", job->constraints);
    }
    for (size_t i = 1; i < job->specs.count; i++)
        step_add(step, "--with", job->specs.items[i], NULL);
    if (job->specs.count > 0)
        step_add(step, job->specs.items[0], NULL);
}

/* Returns 1 where it failed in a way that another try can mend. */
static int judge_failure(const Installer *installer, const Step *step, Job *job, Error *err)
{
    const Transcript *said = &step->transcript;

    if (err->code != STEP_FAILED)
        return -1;
    if (transcript_has(said, "No executables are provided"))
        return error_set(err, INSTALL_NOT_POSSIBLE, "the package has no program of its own");
    if (step->kind == STEP_DOWNLOAD && !job->needs_build &&
        (transcript_has(said, "--no-build") || transcript_has(said, "source is disabled") ||
         transcript_has(said, "no usable wheels") ||
         transcript_has(said, "distributions is disabled"))) {
        job->needs_build = true;
        return 1;
    }
    if (!job->needs_python && !request_option(installer->request, "--no-python-downloads") &&
        (transcript_has(said, "No interpreter found") ||
         transcript_has(said, "does not satisfy Python"))) {
        job->needs_python = true;
        return 1;
    }
    if (installer->settings.must_build && !err->mend[0])
        return error_mend(err, "your no-binary setting for uv makes every install a build from "
                               "source, which has no logins; if it needs one, unset that");
    return -1;
}

static int try_install(Installer *installer, Job *job, Error *err)
{
    const char *tree = installer->install.tree;
    AUTO_FREE char *what = xasprintf("%s %s with uv", job->needs_build ? "building" : "downloading",
                                     installer->request->runner.specs.items[0].text);
    AUTO_STEP Step step = {
        .kind = job->needs_build ? STEP_SOURCE : STEP_DOWNLOAD, .what = what, .cwd = tree};

    if (job->needs_build && installer->settings.files_with_logins.count) {
        error_fill(err, STEP_FAILED,
                   "it must be built from source, and a build must not read the login in %s",
                   installer->settings.files_with_logins.items[0]);
        return error_mend(err, "move that login to ~/.netrc");
    }
    step_add(&step, "tool", "install", "--link-mode=copy", NULL);
    if (installer_empty_tree(installer, err) < 0 || add_cache(installer, &step, err) < 0)
        return -1;
    installer->found.is_from_source = job->needs_build;
    strlist_add(&step.write, tree);
    strlist_addf(&step.env, "UV_TOOL_DIR=%s/tools", tree);
    strlist_addf(&step.env, "UV_TOOL_BIN_DIR=%s/links", tree);
    if (job->needs_python)
        strlist_addf(&step.env, "UV_PYTHON_INSTALL_DIR=%s/python", tree);
    else
        strlist_add(&step.env, "UV_PYTHON_DOWNLOADS=never");
    /* To compile, uv would start the new environment's Python, which runs its .pth files. */
    if (!job->needs_build)
        step_add(&step, "--no-build", "--no-compile-bytecode", NULL);
    if (installer->goal == GOAL_NEWEST && !installer->settings.is_offline)
        step_add(&step, "--refresh", NULL);
    step_add_options(&step, installer->request, NULL);
    add_job(job, &step);
    return step_run(installer, &step, err) == 0 ? 0 : judge_failure(installer, &step, job, err);
}

/* Adds to *path the first entry in it that starts with `start`, and is a folder and no link. */
static int descend(char **path, const char *start, Error *err)
{
    AUTO_CLOSE int fd = open_no_links(AT_FDCWD, *path, O_RDONLY | O_DIRECTORY, 0);
    AUTO_STRLIST StrList names = {0};

    if (fd < 0)
        return error_errno(err, "cannot open %s", *path);
    if (dir_list(fd, ".", MAX_ENTRIES, &names, err) < 0)
        return -1;
    for (size_t i = 0; i < names.count; i++) {
        AUTO_CLOSE int inner = open_no_links(fd, names.items[i], O_PATH | O_DIRECTORY, 0);

        if (inner >= 0 && names.items[i][0] != '.' && text_starts_with(names.items[i], start)) {
            AUTO_FREE char *outer = TAKE_PTR(*path);

            *path = path_join(outer, names.items[i]);
            return 0;
        }
    }
    return error_set(err, ENOENT, "uv left no environment in %s", *path);
}

/* NAME-VERSION.dist-info becomes NAME==VERSION. These lines may be given to uv again. */
static void note_distribution(Findings *found, const char *entry)
{
    static const char letters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.+!";
    size_t length = strspn(entry, letters);

    if (!text_ends_with(entry, ".dist-info") || !isalnum((unsigned char)entry[0]) ||
        entry[length] != '-')
        return;

    AUTO_FREE char *name = xstrndup(entry, length);
    AUTO_FREE char *version =
        xstrndup(entry + length + 1, strlen(entry + length + 1) - strlen(".dist-info"));

    if (version[strspn(version, letters)])
        return;
    for (char *at = name; *at; at++)
        if (strchr("_.", *at))
            *at = '-';
    strlist_addf(&found->contents, "%s==%s", name, version);
    if (!found->version && strcasecmp(name, found->package) == 0)
        found->version = TAKE_PTR(version);
}

static int survey(Installer *installer, Job *job, Error *err)
{
    Findings *found = &installer->found;
    AUTO_FREE char *path = path_join(installer->install.tree, "tools");
    AUTO_STRLIST StrList names = {0};

    if (descend(&path, "", err) < 0)
        return -1;

    AUTO_CLOSE int environment = open_no_links(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, 0);

    found->package = xstrdup(path_name(path));
    found->default_bin = xstrdup(found->package);
    found->bin_folder = xasprintf("tools/%s/bin", found->package);
    found->needs_runtime = true;
    /* The receipt repeats the addresses of the indexes, which may hold credentials. */
    if (remove_tree(environment, "uv-receipt.toml", err) < 0 || descend(&path, "lib", err) < 0 ||
        descend(&path, "py", err) < 0 || descend(&path, "site-packages", err) < 0 ||
        dir_list(AT_FDCWD, path, MAX_ENTRIES, &names, err) < 0)
        return -1;
    for (size_t i = 0; i < names.count; i++)
        note_distribution(found, names.items[i]);
    free(job->site);
    job->site = TAKE_PTR(path);
    return found->version
               ? 0
               : error_set(err, ENOENT, "the package is missing from what was installed");
}

static int install(Installer *installer, Job *job, Error *err)
{
    int result = 1;

    while (result > 0)
        result = try_install(installer, job, err);
    return result < 0 ? -1 : survey(installer, job, err);
}

static bool names_held_back(const Installer *installer, const char *line)
{
    const char *asked = installer->request->runner.specs.items[0].version;
    AUTO_JSON json_t *outdated = json_loads(line, 0, NULL);

    for (size_t i = 0; i < json_array_size(outdated); i++) {
        const json_t *entry = json_array_get(outdated, i);

        if (text_equal(json_string_at(entry, "name"), installer->found.package)
                ? !asked || text_equal(asked, "latest")
                : text_equal(json_string_at(entry, "latest_filetype"), "sdist"))
            return true;
    }
    return false;
}

/* Given only wheels, uv settles for older versions that have them, where uvx would build. With
 * --target, it lists the packages without starting their Python. */
static bool may_be_held_back(Installer *installer, const Job *job)
{
    const StrList *options = &installer->request->runner.options;
    AUTO_STEP Step step = {
        .kind = STEP_DOWNLOAD, .what = "looking for newer versions", .is_quiet = true, .cwd = "/"};
    Error ignored;

    step_add(&step, "pip", "list", "--outdated", "--format=json", "--no-python-downloads",
             "--target", job->site, NULL);
    strlist_add(&step.write, installer->install.tree);
    for (size_t i = 0; i < options->count; i++)
        if (!text_starts_with(options->items[i], "--prerelease") &&
            !text_starts_with(options->items[i], "--resolution") &&
            !text_starts_with(options->items[i], "--no-python"))
            strlist_add(&step.argv, options->items[i]);
    if (add_cache(installer, &step, &ignored) < 0 || step_run(installer, &step, &ignored) < 0)
        return false;
    for (size_t i = 0; i < step.transcript.lines.count; i++)
        if (names_held_back(installer, step.transcript.lines.items[i]))
            return true;
    return false;
}

static int fetch(Installer *installer, Error *err)
{
    const PackageSpecs *specs = &installer->request->runner.specs;
    __attribute__((cleanup(job_clear))) Job job = {.needs_build = installer->settings.must_build};

    for (size_t i = 0; i < specs->count; i++)
        if (add_spec(installer, &specs->items[i], &job, err) < 0)
            return -1;
    if ((installer->outdated && keep_versions(installer, &job, err) < 0) ||
        install(installer, &job, err) < 0)
        return -1;
    if (job.needs_build || installer->outdated || !may_be_held_back(installer, &job))
        return watch_wait(&installer->watch, -1, 0, err);
    job.needs_build = true;
    if (install(installer, &job, err) == 0)
        return 0;
    if (err->code != STEP_FAILED)
        return -1;
    notify_text(installer->notifier, NOTICE_WARNING, "warning",
                "taking older versions, which have wheels: %s", err->message);
    job.needs_build = false;
    return install(installer, &job, err);
}

/* The server cannot write bytecode to its install, and would compile at every start. */
static int build(Installer *installer, Error *err)
{
    const char *tree = installer->install.tree;
    AUTO_FREE char *python = xasprintf("%s/%s/python", tree, installer->found.bin_folder);
    AUTO_STEP Step step = {
        .kind = STEP_LOCAL, .what = "compiling", .is_quiet = true, .runs_other = true, .cwd = tree};

    strlist_add(&step.write, tree);
    step_add(&step, python, "-I", "-S", "-m", "compileall", "-qq", "-j0", "tools", NULL);
    /* Packages ship files that do not compile, such as templates. */
    return step_run(installer, &step, err) == 0 || err->code == STEP_FAILED ? 0 : -1;
}

const Ecosystem PYTHON_ECOSYSTEM = {fetch, build};
