/* Copying a server of the user's own from the build context. */
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "export/build_stage.h"
#include "export/image.h"
#include "plan/program/language.h"
#include "plan/sensitive.h"

#define FILE_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._+-"

/* Beside the credentials that `run` hides: what often holds keys in a project. */
static const char *const PRIVATE_NAMES[] = {
    "*.env", ".claude",   ".codex", ".cursor", ".env.*",      ".envrc", ".gemini",
    ".git",  ".mcp.json", ".npmrc", ".vscode", ".yarnrc.yml", NULL,
};

#define NPM_DEPENDENCIES                                                        \
    "cd project; verb=install; if [ -f package-lock.json ]; then verb=ci; fi; " \
    "if [ -f package.json ]; then npm $verb --omit=dev " NPM_DOWNLOAD_OPTIONS "; fi"

/* -I keeps the project's own modules out of a step that has credentials. */
#define PYTHON_DEPENDENCIES                                                                  \
    "if [ -f project/requirements.txt ]; then cp project/requirements.txt needs.txt; "       \
    "elif [ -f project/pyproject.toml ]; then bin/python -I -c 'import sys, tomllib; "       \
    "print(*tomllib.load(sys.stdin.buffer).get(\"project\", {}).get(\"dependencies\", []), " \
    "sep=chr(10))' <project/pyproject.toml >needs.txt; fi; "                                 \
    "if grep -qs . needs.txt; then " PIP_DOWNLOAD " -r needs.txt; fi"

#define PYTHON_PROJECT                                                               \
    "if [ -f project/pyproject.toml ] || [ -f project/setup.py ]; then " PIP_INSTALL \
    " --no-deps ./project; fi"

static bool is_too_wide(const Service *service, const char *folder)
{
    return !strchr(folder + 1, '/')
               ? !text_is_one_of(folder, (const char *[]){"/app", "/srv", NULL})
               : path_is_within(service->policy->home, folder);
}

/* The nearest folder with the mark of a project, if this machine has it. */
static char *find_project(const Service *service, Language language)
{
    AUTO_FREE char *folder = xstrdup(service->payload.folder);

    while (!is_too_wide(service, folder)) {
        for (const char *const *marker = language_markers(language); *marker; marker++) {
            AUTO_FREE char *path = path_join(folder, *marker);

            if (access(path, F_OK) == 0)
                return TAKE_PTR(folder);
        }

        char *parent = path_parent(folder);

        free(folder);
        folder = parent;
    }
    return xstrdup(service->payload.folder);
}

static int check_project(const Service *service, const char *project, Error *err)
{
    static const char *const mounted[] = {"/dev", "/proc", "/run", "/sys", "/tmp", IMAGE_WORKSPACE};

    if (!path_is_within(service->payload.folder, project)) {
        error_fill(err, EINVAL, "%s is not in %s", service->payload.folder, project);
        return error_mend(err, "give --source a folder that holds the server");
    }
    if (is_too_wide(service, project)) {
        error_fill(err, EPERM, "all of %s would be copied into the image", project);
        return error_mend(err, "move the server to a folder of its own");
    }
    for (size_t i = 0; i < ARRAY_LEN(mounted); i++) {
        if (!path_is_within(project, mounted[i]))
            continue;
        error_fill(err, EINVAL, "the server is in %s, which a container has its own of",
                   mounted[i]);
        return error_mend(err, "move it to another folder");
    }
    return 0;
}

static void add_if_within(StrList *list, const char *path, const char *project)
{
    const char *rest = path ? path_below(path, project) : NULL;

    if (rest && *rest)
        strlist_add(list, rest);
}

/* Removes `paths`, what holds credentials, and what was installed for another machine. */
static void add_pruning(BuildStage *stage, const StrList *paths)
{
    AUTO_STRLIST StrList names = {0};
    Sensitive known = {0};

    sensitive_add_known(stage->context, &known);
    for (size_t i = 0; i < known.credentials.count; i++)
        if (sensitive_is_credential(path_name(known.credentials.items[i])))
            strlist_add_once(&names, path_name(known.credentials.items[i]));
    sensitive_clear(&known);
    for (const char *const *name = PRIVATE_NAMES; *name; name++)
        strlist_add(&names, *name);

    AUTO_FREE char *any = strlist_join(&names, "' -o -name '");
    AUTO_FREE char *script = xasprintf("cd project; rm -rf -- node_modules .venv venv \"$@\"; "
                                       "find . \\( -name '%s' \\) -prune -exec rm -rf {} +",
                                       any);

    run_line_add(&stage->lines, "", script, paths);
}

int build_project(Service *service, BuildStage *stage, Error *err)
{
    const Policy *policy = service->policy;
    const char *source = service->request->source;
    bool is_node = service->payload.kind == PAYLOAD_NODE_PROJECT;
    AUTO_STRLIST StrList private = {0};

    stage->context = source
                         ? xstrdup(source)
                         : find_project(service, is_node ? LANGUAGE_JAVASCRIPT : LANGUAGE_PYTHON);
    if (check_project(service, stage->context, err) < 0)
        return -1;
    for (size_t i = 0; i < service->env_files.count; i++)
        add_if_within(&private, service->env_files.items[i], stage->context);
    for (size_t i = 0; i < policy->filesystem.hide.count; i++)
        add_if_within(&private, policy->filesystem.hide.items[i].source, stage->context);
    /* A grant holds the user's data, and is mounted anyway. */
    for (size_t i = 0; i < service->volumes.count; i++)
        if (!path_is_within(service->payload.folder, service->volumes.items[i].source) &&
            !text_equal(service->payload.script ?: "", service->volumes.items[i].source))
            add_if_within(&private, service->volumes.items[i].source, stage->context);
    add_if_within(&private, policy->config_file, stage->context);
    add_if_within(&private, policy->store, stage->context);

    if (is_node)
        build_use_node(stage);
    else
        build_use_python(stage, NULL);
    strlist_addf(&stage->lines, "COPY --chown=%d:%d . project", IMAGE_USER, IMAGE_USER);
    add_pruning(stage, &private);
    build_add_download(service, stage, is_node ? NPM_DEPENDENCIES : PYTHON_DEPENDENCIES, NULL);
    if (is_node)
        build_add_scripts(service, stage,
                          "cd project; if [ -d node_modules ]; then npm rebuild; fi", NULL);
    else if (service->payload.installs_project)
        build_add_scripts(service, stage, PYTHON_PROJECT, NULL);
    return 0;
}

int build_program(Service *service, BuildStage *stage, Error *err)
{
    const char *name = path_name(service->payload.script);

    /* COPY expands variables and patterns, and has no sure way to quote them. */
    if (name[strspn(name, FILE_LETTERS)] || name[0] == '-') {
        error_fill(err, EINVAL, "a Dockerfile cannot copy a file named '%.200s'", name);
        return error_mend(err, "name it with letters, digits, '.', '_' and '-'");
    }
    stage->base_image = export_own_image(service->request);
    stage->build_image = xstrdup(stage->base_image);
    stage->context = xstrdup(service->payload.folder);
    strlist_addf(&stage->lines, "COPY --chown=%d:%d %s bin/", IMAGE_USER, IMAGE_USER, name);
    return 0;
}
