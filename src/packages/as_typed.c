/* Lines for which an install would run something other than the runner does, or would give a server
 * a way into the install's sandboxes. */
#include <fcntl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "packages/node_modules.h"
#include "packages/record.h"
#include "packages/request.h"
#include "packages/settings.h"
#include "plan/system.h"

enum {
    MAX_NPMRC_BYTES = 1 << 20
};

#define FOUND_INSTALLED "npx finds it installed"

/* The user's own file that the server sees at `folder`/`name`, or NULL. */
static char *in_sight(const Request *request, const char *folder, const char *name)
{
    const Mounts *mounts = &request->sketch->mounts;
    AUTO_FREE char *target = path_join(folder, name);

    if (request->policy->isolation.type == ISOLATION_NONE)
        return access(target, F_OK) == 0 ? TAKE_PTR(target) : NULL;

    const Mount *mount = mounts_covering(mounts, target);
    AUTO_FREE char *path =
        mount && mount_is_host_bind(mount) ? mounts_host_path(mounts, target) : NULL;

    return path && access(path, F_OK) == 0 ? TAKE_PTR(path) : NULL;
}

/* npx takes a bare name for a program first. */
static char *find_program(const Request *request, const char *folder, const char *bin_folder)
{
    const PackageSpec *spec = &request->runner.specs.items[0];
    AUTO_FREE char *name = path_join(bin_folder, spec->text);

    return request->runner.bin || spec->kind != SPEC_REGISTRY ? NULL
                                                              : in_sight(request, folder, name);
}

static json_t *manifest_in_sight(const Request *request, const char *folder)
{
    AUTO_FREE char *path = in_sight(request, folder, "package.json");
    AUTO_FREE char *real = path ? realpath(path, NULL) : NULL;
    AUTO_CLOSE int regular = real ? open_regular(real) : -1;

    return regular >= 0 ? manifest_read(AT_FDCWD, real) : NULL;
}

static char *find_package(const Request *request, const char *modules)
{
    const PackageSpec *spec = &request->runner.specs.items[0];
    AUTO_FREE char *folder = spec->kind == SPEC_REGISTRY ? path_join(modules, spec->name) : NULL;
    AUTO_JSON json_t *manifest = folder ? manifest_in_sight(request, folder) : NULL;

    if (!manifest)
        return NULL;
    /* Whether a range is met is for npx to say. A tag is always looked up. */
    return !spec->version || strpbrk(spec->version, "^~<>*") ||
                   text_starts_with(json_string_at(manifest, "version"), spec->version)
               ? TAKE_PTR(folder)
               : NULL;
}

static char *find_in_project(const Request *request, const char *folder)
{
    AUTO_FREE char *modules = path_join(folder, "node_modules");
    AUTO_JSON json_t *manifest = manifest_in_sight(request, folder);
    AUTO_STRLIST StrList bins = {0};

    manifest_list_bins(manifest, &bins);
    if (!request->runner.bin && strlist_has(&bins, request->runner.specs.items[0].text))
        return xstrdup(folder);
    return find_program(request, modules, ".bin") ?: find_package(request, modules);
}

static char *find_global(const Request *request)
{
    AUTO_FREE char *bin = path_parent(request->node);
    AUTO_FREE char *prefix = path_parent(bin);
    AUTO_FREE char *modules = path_join(prefix, "lib/node_modules");

    if (request->runner.bin)
        return NULL;
    return find_program(request, prefix, "bin") ?: find_package(request, modules);
}

/* To pass over such a file could put a public package in the place of a private one, or run what
 * it forbids. */
static char *find_project_settings(const Request *request, const char *folder)
{
    static const char *const marks[] = {"registry",      "ignore-scripts", "release-age",
                                        "allow-scripts", "allow-git",      "allow-remote",
                                        "allow-file",    "allow-directory"};
    AUTO_FREE char *path =
        text_equal(folder, request->sketch->home) ? NULL : in_sight(request, folder, ".npmrc");
    AUTO_CLOSE int fd = path ? open_regular(path) : -1;
    AUTO_FREE char *text = NULL;
    Error ignored;

    if (fd < 0 || fd_read_all(fd, MAX_NPMRC_BYTES, &text, NULL, &ignored) < 0)
        return NULL;
    for (size_t i = 0; i < ARRAY_LEN(marks); i++)
        if (strstr(text, marks[i]))
            return TAKE_PTR(path);
    return NULL;
}

static char *node_reason(const Request *request)
{
    bool is_npm = request->runner.tool == RUNNER_NPM;
    bool is_in_place = request->policy->isolation.type == ISOLATION_NONE && !request->policy->cwd;
    AUTO_FREE char *folder =
        (is_in_place ? getcwd(NULL, 0) : NULL) ?: xstrdup(request->sketch->cwd);
    AUTO_FREE char *found = NULL;

    for (bool at_top = false; !found && !at_top;) {
        AUTO_FREE char *npmrc = find_project_settings(request, folder);
        char *parent = path_parent(folder);

        found = is_npm ? find_in_project(request, folder) : NULL;
        at_top = text_equal(folder, "/");
        free(folder);
        folder = parent;
        if (npmrc && !found)
            return xasprintf("the project's %s names a registry, or restricts installs", npmrc);
    }
    if (!found && is_npm && request->node)
        found = find_global(request);
    return found ? xasprintf(FOUND_INSTALLED " at %s", found) : NULL;
}

static char *source_reason(const Request *request, const char *path)
{
    struct stat status;

    if (request_distrusts(request, path))
        return xasprintf("a server can or could write its source, %s", path);
    if (stat(path, &status) < 0)
        return mounts_covering(&request->sketch->mounts, path) &&
                       !path_is_within(path, request->sketch->home)
                   ? xasprintf("its source, %s, is not on the host", path)
                   : NULL;
    if (request->runner.tool != RUNNER_UV && S_ISDIR(status.st_mode) &&
        mounts_showing(&request->sketch->mounts, path))
        return xasprintf("the folder %s is granted, and so runs where it is", path);
    return NULL;
}

/* Where the runner, left to itself, would unpack a package, as the server sees it. */
static char *download_folder(const Request *request)
{
    const char *home = request->sketch->home;
    const char *caches = request_variable(request, "XDG_CACHE_HOME");
    const char *uv = request_variable(request, "UV_CACHE_DIR");
    const char *npm = request_variable(request, "npm_config_cache")
                          ?: request_variable(request, "NPM_CONFIG_CACHE");
    AUTO_FREE char *usual = caches ? xstrdup(caches) : path_join(home, ".cache");

    if (request->runner.tool == RUNNER_NPM)
        return npm ? path_join(npm, "_npx") : path_join(home, ".npm/_npx");
    if (request->runner.tool == RUNNER_PNPM)
        return path_join(usual, "pnpm/dlx");
    return uv ? xstrdup(uv) : path_join(usual, "uv");
}

bool request_sees_download(const Request *request)
{
    AUTO_FREE char *folder = download_folder(request);
    AUTO_FREE char *target = path_absolute(request->sketch->cwd, folder);
    const Mount *mount = mounts_covering(&request->sketch->mounts, target);

    if (!mount || mount->kind != MOUNT_BIND || !mount->writable)
        return false;

    AUTO_FREE char *path = path_join(mount->source, path_below(target, mount->target));

    return access(path, F_OK) == 0;
}

char *reason_to_run_as_typed(const Request *request)
{
    const Runner *runner = &request->runner;
    const char *python = request_option(request, "--python");
    const char *doubtful = settings_find_doubtful(request);
    char *reason = NULL;

    if (!request->manager)
        return xasprintf("there is no %s beside it or on PATH", runner_tool_name(runner->tool));
    if (request_distrusts(request, request->manager) ||
        (request->node && request_distrusts(request, request->node)))
        return xstrdup("a server can or could write the package manager or its runtime");
    if (doubtful)
        return xasprintf("a server could have written the value of %s", doubtful);
    if (python && strchr(python, '/') && !system_covers(python))
        return xstrdup("--python names a path outside the system");
    for (size_t i = 0; !reason && i < runner->specs.count; i++)
        if (runner->specs.items[i].path)
            reason = source_reason(request, runner->specs.items[i].path);
    return reason || runner->tool == RUNNER_UV ? reason : node_reason(request);
}

/* Whether it is a granted file that the runner finds, and can follow, without any variable. */
static bool reads_by_itself(const Request *request, const char *origin)
{
    static const char *const usual[] = {".npmrc", ".config/uv/uv.toml", ".config/pnpm/rc",
                                        ".config/pnpm/config.yaml", NULL};
    const char *name = origin[0] == '/' ? path_below(origin, request->policy->home) : NULL;
    const char *home = request_variable(request, "HOME");

    if (!name || !home || !text_is_one_of(name, usual) ||
        (text_starts_with(name, ".config/") && request_variable(request, "XDG_CONFIG_HOME")))
        return false;

    AUTO_FREE char *seen = in_sight(request, home, name);
    AUTO_FREE char *text = NULL;
    Error ignored;

    return seen && file_read(AT_FDCWD, origin, MAX_NPMRC_BYTES, &text, NULL, &ignored) == 0 &&
           !strstr(text, "${");
}

bool request_loses_registry(Request *request)
{
    const Policy *policy = request->policy;
    __attribute__((cleanup(settings_clear))) Settings settings = {0};
    Error ignored; /* The start meets the same fault. */

    if (request->runner.tool == RUNNER_NONE || policy->install.as_typed ||
        policy->isolation.type == ISOLATION_NONE || policy->isolation.type == ISOLATION_CONTAINER ||
        policy->network.mode == NETWORK_NONE ||
        text_starts_with(request->as_typed, FOUND_INSTALLED) ||
        request_sketch(request, &(int){0}, &ignored) < 0)
        return false;
    settings_gather(request, &settings);
    if (strlist_has(&settings.registry_origins, FROM_SERVER))
        return false;
    for (size_t i = 0; i < settings.registry_origins.count; i++)
        if (!reads_by_itself(request, settings.registry_origins.items[i]))
            return true;
    return false;
}
