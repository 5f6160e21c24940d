#include "export/payload.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "export/image.h"
#include "plan/program/operand.h"
#include "policy/reference.h"

#define FORMS                                                                                   \
    "an image can hold a package that npx, pnpm dlx or uvx starts, a script that node, python " \
    "or uv run starts, or a single program named by its path"

static void add_args(Payload *payload, const StrList *args, size_t from)
{
    for (size_t i = from; i < args->count; i++)
        strlist_add(&payload->args, args->items[i]);
}

static int plan_package(Payload *payload, Error *err)
{
    const Runner *runner = &payload->runner;

    if (runner->why_not) {
        error_fill(err, ENOTSUP, "cannot tell what to install: %s", runner->why_not);
        return error_mend(err, FORMS);
    }
    for (size_t i = 0; i < runner->specs.count; i++) {
        if (runner->specs.items[i].kind == SPEC_REGISTRY)
            continue;
        error_fill(err, ENOTSUP,
                   "a package comes from a path, an address or git, so that it has "
                   "no version to pin");
        return error_mend(err, "name a package of a registry, or check the source out and start "
                               "its script with node or python");
    }
    payload->kind = runner->tool == RUNNER_UV ? PAYLOAD_PYTHON_PACKAGE : PAYLOAD_NPM_PACKAGE;
    payload->command = path_join(IMAGE_PROGRAMS, runner->bin ?: PAYLOAD_DEFAULT_PROGRAM);
    add_args(payload, &runner->args, 0);
    return 0;
}

static int make_absolute(const char *start, const char *path, char **ret, Error *err)
{
    AUTO_FREE char *here = start || path[0] == '/' ? xstrdup(start ?: "/") : getcwd(NULL, 0);

    if (!here)
        return error_errno(err, "cannot find the working folder, where '%.200s' starts", path);
    if (path_has_dot_dot(path)) {
        error_fill(err, EINVAL, "the path '%.200s' holds '..'", path);
        return error_mend(err, "write the path that it leads to");
    }
    *ret = path_absolute(here, path);
    return 0;
}

static size_t index_of(const StrList *args, const char *within)
{
    size_t at = 0;

    while (within < args->items[at] || within > strchr(args->items[at], '\0'))
        at++;
    return at;
}

/* uv's own options go. An interpreter's stay. */
static void restate_arguments(Payload *payload, const StrList *args, const Operand *operand)
{
    size_t at = index_of(args, operand->value);

    for (size_t i = 0; !operand->under_uv && i < at; i++)
        strlist_add(&payload->args, args->items[i]);
    if (operand->kind == OPERAND_SCRIPT) {
        strlist_add(&payload->args, payload->script);
    } else if (operand->kind == OPERAND_MODULE && operand->under_uv) {
        strlist_add(&payload->args, "-m");
        strlist_add(&payload->args, operand->value);
    } else if (operand->kind == OPERAND_MODULE) {
        strlist_add(&payload->args, args->items[at]);
    }
    add_args(payload, args, at + 1);
}

static int plan_project(Payload *payload, const Policy *policy, const Operand *operand, Error *err)
{
    const char *named = operand->project ?: operand->directory;
    bool is_node = operand->language == LANGUAGE_JAVASCRIPT;

    if (operand->directory) {
        free(TAKE_PTR(payload->cwd));
        if (make_absolute(policy->cwd, operand->directory, &payload->cwd, err) < 0)
            return -1;
    }
    if (operand->kind == OPERAND_SCRIPT) {
        if (make_absolute(payload->cwd, operand->value, &payload->script, err) < 0)
            return -1;
        payload->folder = path_parent(payload->script);
    } else if (!named && !policy->cwd) {
        error_fill(err, ENOTSUP, "cannot tell which project '%.80s' is in", operand->value);
        return error_mend(err, "set cwd to the project's folder, or start a package with uvx");
    } else if (make_absolute(payload->cwd, operand->project ?: ".", &payload->folder, err) < 0) {
        return -1;
    }
    payload->kind = is_node ? PAYLOAD_NODE_PROJECT : PAYLOAD_PYTHON_PROJECT;
    payload->installs_project = operand->kind != OPERAND_SCRIPT;
    payload->command = is_node ? xstrdup("node")
                               : path_join(IMAGE_PROGRAMS, operand->kind == OPERAND_COMMAND
                                                               ? path_name(operand->value)
                                                               : "python");
    restate_arguments(payload, &policy->args, operand);
    return 0;
}

static int plan_program(Payload *payload, const Policy *policy, Error *err)
{
    if (make_absolute(policy->cwd, policy->command, &payload->script, err) < 0)
        return -1;
    payload->kind = PAYLOAD_PROGRAM;
    payload->folder = path_parent(payload->script);
    payload->command = path_join(IMAGE_PROGRAMS, path_name(policy->command));
    add_args(payload, &policy->args, 0);
    return 0;
}

static int plan_image(Payload *payload, const Policy *policy, Error *err)
{
    if (!policy->command) {
        error_fill(err, ENOTSUP,
                   "the gateway takes the place of the image's entry point, and "
                   "cannot tell what that was");
        return error_mend(err,
                          "set command and args, or --entrypoint in a docker run line, to what "
                          "'docker image inspect' shows");
    }
    payload->kind = PAYLOAD_IMAGE;
    payload->command = xstrdup(policy->command);
    add_args(payload, &policy->args, 0);
    return 0;
}

static int plan_command(Payload *payload, const Policy *policy, Error *err)
{
    static const char *const interpreters[] = {"node", "nodejs", "python", "uv", NULL};
    const char *name = path_name(policy->command);
    AUTO_FREE char *stem = program_stem(name);
    Operand operand = operand_find(name, policy->args.items, policy->args.count);

    payload->runner = runner_parse(policy->command, &policy->args);
    if (payload->runner.tool != RUNNER_NONE)
        return plan_package(payload, err);
    if (text_is_one_of(stem, interpreters) && operand.value && operand.kind != OPERAND_NONE &&
        (operand.language == LANGUAGE_PYTHON ||
         (operand.language == LANGUAGE_JAVASCRIPT && !operand.under_uv)))
        return plan_project(payload, policy, &operand, err);
    if (strchr(policy->command, '/') && language_of(name) == LANGUAGE_OTHER &&
        operand.kind == OPERAND_NONE)
        return plan_program(payload, policy, err);
    error_fill(err, ENOTSUP, "cannot tell how to install what '%.80s' starts", name);
    return error_mend(err, FORMS);
}

int payload_make(const Policy *policy, Payload *ret, Error *err)
{
    *ret = (Payload){.cwd = policy->cwd ? xstrdup(policy->cwd) : NULL};
    if (reference_is_in(policy->command ?: "") || reference_is_in(policy->cwd ?: "")) {
        error_fill(err, EINVAL,
                   "the command or cwd holds a variable, and an image has fixed paths");
        return error_mend(err, "write the path out");
    }
    if (policy->isolation.type == ISOLATION_CONTAINER || !policy->command)
        return plan_image(ret, policy, err);
    return plan_command(ret, policy, err);
}

void payload_clear(Payload *payload)
{
    runner_clear(&payload->runner);
    free(payload->script);
    free(payload->folder);
    free(payload->command);
    strlist_clear(&payload->args);
    free(payload->cwd);
}
