#include "packages/request.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/utsname.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "packages/settings.h"
#include "packages/tree.h"
#include "plan/system.h"
#include "policy/name.h"
#include "policy/spec.h"

enum {
    MAX_HEADER_BYTES = 1 << 20
};

const char *request_option(const Request *request, const char *name)
{
    const StrList *options = &request->runner.options;
    size_t length = strlen(name);

    for (size_t i = options->count; i-- > 0;) {
        const char *option = options->items[i];

        if (text_starts_with(option, name) && (!option[length] || option[length] == '='))
            return option + length + (option[length] == '=');
    }
    return NULL;
}

const char *request_variable(const Request *request, const char *name)
{
    const Variables *env = &request->sketch->env;

    for (size_t i = 0; i < env->count; i++)
        if (text_equal(env->items[i].name, name))
            return env->items[i].value;
    return NULL;
}

char *request_find_program(const Request *request, const char *name)
{
    AUTO_STRLIST StrList folders = {0};

    strlist_split(&folders, request_variable(request, "PATH") ?: "", ":");
    for (size_t i = 0; i < folders.count; i++) {
        AUTO_FREE char *path = path_join(folders.items[i], name);

        if (path[0] == '/' && access(path, X_OK) == 0)
            return TAKE_PTR(path);
    }
    return NULL;
}

bool request_distrusts(const Request *request, const char *path)
{
    AUTO_RESOLVED Resolved file = {0};
    Error ignored;

    if (resolve_path(&request->sketch->territory, path, &file, &ignored) < 0 || file.planted)
        return true;

    AUTO_FREE char *area = territory_around(&request->sketch->territory, file.real);

    return area != NULL;
}

static char *node_runtime(const char *node)
{
    static const char definition[] = "\n#define NODE_MODULE_VERSION ";
    AUTO_FREE char *folder = path_parent(node);
    AUTO_FREE char *header = path_join(folder, "../include/node/node_version.h");
    AUTO_FREE char *text = NULL;
    Error ignored;

    if (file_read(AT_FDCWD, header, MAX_HEADER_BYTES, &text, NULL, &ignored) == 0) {
        for (const char *at = text; (at = strstr(at, definition));) {
            at += strlen(definition);

            int digits = (int)strspn(at, "0123456789");

            if (digits)
                return xasprintf("Node ABI %.*s", digits, at);
        }
    }
    return xasprintf("Node build %016" PRIx64, tree_fingerprint(node));
}

char *request_runtime(const Request *request, const char *tree, const char *bin_folder)
{
    if (request->runner.tool != RUNNER_UV)
        return request->node ? node_runtime(request->node) : xstrdup("no Node");

    AUTO_FREE char *link = xasprintf("%s/%s/python", tree, bin_folder);
    AUTO_FREE char *python = realpath(link, NULL);

    if (python && path_is_within(python, tree))
        return xstrdup("its own Python");
    if (python && (system_covers(python) || mounts_showing(&request->sketch->mounts, python)))
        return TAKE_PTR(python);
    return xstrdup("a Python that is out of reach");
}

static int resolve_source(const Request *request, PackageSpec *spec, Error *err)
{
    AUTO_FREE char *cwd = request->policy->cwd ? xstrdup(request->policy->cwd) : getcwd(NULL, 0);
    AUTO_FREE char *path = path_absolute(cwd ?: "/", spec->path);
    AUTO_RESOLVED Resolved source = {0};

    if (resolve_path(&request->sketch->territory, path, &source, err) < 0)
        return -1;
    free(spec->path);
    spec->path = xstrdup(source.exists && !source.planted ? source.real : path);
    return 0;
}

static void find_tools(Request *request)
{
    const char *name = runner_tool_name(request->runner.tool);
    AUTO_FREE char *folder = path_parent(request->sketch->executable);
    AUTO_FREE char *beside = path_join(folder, name);
    AUTO_FREE char *node =
        request->runner.tool == RUNNER_UV ? NULL : request_find_program(request, "node");

    request->manager =
        access(beside, X_OK) == 0 ? TAKE_PTR(beside) : request_find_program(request, name);
    request->node = node ? realpath(node, NULL) : NULL;
}

/* A new token for the same registry asks for the same packages. */
static void make_key(Request *request)
{
    const Runner *runner = &request->runner;
    AUTO_STRLIST StrList parts = {0};
    struct utsname host = {0};
    size_t size = 0;

    (void)uname(&host);
    strlist_add(&parts, host.machine);
    strlist_add(&parts, runner_tool_name(runner->tool));
    for (size_t i = 0; i < runner->specs.count; i++) {
        const PackageSpec *spec = &runner->specs.items[i];

        if (spec->kind == SPEC_PATH)
            strlist_addf(&parts, "%s %" PRIx64, spec->path, tree_fingerprint(spec->path));
        else
            strlist_add(&parts, spec->text);
    }
    for (size_t i = 0; i < runner->options.count; i++)
        strlist_take(&parts, without_credentials(runner->options.items[i]));
    settings_list_choices(request, &parts);

    AUTO_FREE char *packed = strlist_pack(&parts, &size);

    text_format(request->key, sizeof request->key, "%016" PRIx64,
                text_hash(TEXT_HASH_START, packed, size));
}

int request_sketch(Request *request, int *ret_status, Error *err)
{
    if (request->sketch)
        return 0;
    if (plan_sketch(request->policy, &request->sketch, ret_status, err) < 0)
        return -1;
    request->store = request->sketch->territory.store;
    find_tools(request);
    return 0;
}

int request_make(const Policy *policy, Request *ret, int *ret_status, Error *err)
{
    const char *command = policy->command ?: ""; /* An image may need none. */

    *ret = (Request){.policy = policy, .runner = runner_parse(command, &policy->args)};
    if (ret->runner.tool == RUNNER_NONE) {
        if (command_fetches_package(command, &policy->args))
            ret->as_typed = xstrdup("only npx, npm exec, pnpm dlx, uvx and uv tool run are known");
        return 0;
    }

    const char *reason = policy->install.as_typed ? "install.asTyped is set"
                         : policy->isolation.type == ISOLATION_CONTAINER
                             ? "a container has the runtime of its image"
                             : ret->runner.why_not;

    if (reason) {
        ret->as_typed = xstrdup(reason);
        return 0;
    }
    if (request_sketch(ret, ret_status, err) < 0)
        return -1;
    for (size_t i = 0; i < ret->runner.specs.count; i++)
        if (ret->runner.specs.items[i].path &&
            resolve_source(ret, &ret->runner.specs.items[i], err) < 0)
            return -1;
    ret->as_typed = reason_to_run_as_typed(ret);
    if (!ret->as_typed)
        make_key(ret);
    return 0;
}

void request_clear(Request *request)
{
    runner_clear(&request->runner);
    plan_free(request->sketch);
    free(request->as_typed);
    free(request->manager);
    free(request->node);
    *request = (Request){0};
}
