/* Installing a registry's package at its pinned version. */
#include <ctype.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "export/build_stage.h"
#include "packages/packages.h"
#include "policy/reference.h"
#include "policy/secrecy.h"
#include "policy/spec.h"

#define DIGITS "0123456789"
#define VERSION_LETTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.+!-"

/* npm's rule: the package's only program, or the one that has its name. */
#define LINK_DEFAULT_PROGRAM                                                                      \
    "const name = process.argv[1], {bin = {}} = require(`./node_modules/${name}/package.json`), " \
    "files = new Set(bin.trim ? [bin] : Object.values(bin)), "                                    \
    "file = files.size == 1 ? [...files][0] : bin[path.basename(name)]; "                         \
    "if (!file) throw Error(`${name} has no default program: use npx --package`); "               \
    "fs.symlinkSync(path.join(`..`, name, file), `bin/" PAYLOAD_DEFAULT_PROGRAM "`)"

/* The version that a spec asks for, if it asks for exactly one. */
static const char *exact_version(RunnerTool tool, const PackageSpec *spec)
{
    const char *version = spec->version ?: "";
    unsigned numbers = 0;

    version += strspn(version, tool == RUNNER_UV ? "= " : "=v");
    if (!isdigit((unsigned char)*version) || version[strspn(version, VERSION_LETTERS)])
        return NULL;
    for (const char *at = version; strspn(at, DIGITS); at += *at == '.') {
        at += strspn(at, DIGITS);
        numbers++;
    }
    /* To npm, 1.2 is a range. */
    return tool == RUNNER_UV || numbers == 3 ? version : NULL;
}

static char *with_version(RunnerTool tool, const PackageSpec *spec, const char *version)
{
    const char *extras = spec->text + strlen(spec->name);
    int length = *extras == '[' ? (int)strcspn(extras, "]") + 1 : 0;

    if (tool != RUNNER_UV)
        return xasprintf("%s@%s", spec->name, version);
    return xasprintf("%s%.*s==%s", spec->name, length, extras, version);
}

/* The store is asked with a policy that this machine can plan: the paths may be another's. */
static int read_pin(const Policy *policy, char **ret_version, Error *err)
{
    AUTO_FREE EnvRule *rules = xcalloc(policy->env.count + 1, sizeof *rules);
    AUTO_FREE char *name = NULL;
    Policy local = *policy;

    local.filesystem = (FilesystemPolicy){.tmp_size = policy->filesystem.tmp_size};
    local.seccomp = (SeccompPolicy){0};
    local.user = (UserPolicy){0};
    local.install.as_typed = false;
    local.env = (EnvRules){.items = rules};
    if (local.cwd && access(local.cwd, F_OK) < 0)
        local.cwd = NULL;
    for (size_t i = 0; i < policy->env.count; i++) {
        const EnvRule *rule = &policy->env.items[i];

        if (rule->file ? access(rule->file, R_OK) == 0 : !reference_is_in(rule->value ?: ""))
            rules[local.env.count++] = *rule;
    }
    return packages_pinned(&local, &name, ret_version, err);
}

static int find_pin(const Service *service, char **ret, Error *err)
{
    const Runner *runner = &service->payload.runner;
    const PackageSpec *spec = &runner->specs.items[0];
    const char *exact = exact_version(runner->tool, spec);
    AUTO_FREE char *pinned = NULL;

    if (!exact && read_pin(service->policy, &pinned, err) < 0)
        error_add_context(err, "cannot look up the pinned version of %s", spec->name);
    else if (!exact && !(pinned && *pinned && !pinned[strspn(pinned, VERSION_LETTERS)]))
        error_fill(err, ENOENT, "no version of %s is pinned yet", spec->name);
    else {
        *ret = with_version(runner->tool, spec, exact ?: pinned);
        return 0;
    }

    AUTO_FREE char *example = with_version(runner->tool, spec, "1.2.3");

    return error_mend(err,
                      "run 'mcpcage install' with the same name and command, or write a version, "
                      "as in %s",
                      example);
}

static int add_packages(Service *service, StrList *words, Error *err)
{
    const Runner *runner = &service->payload.runner;
    char *pinned = NULL;

    if (find_pin(service, &pinned, err) < 0)
        return -1;
    strlist_take(words, pinned);
    for (size_t i = 1; i < runner->specs.count; i++) {
        const PackageSpec *spec = &runner->specs.items[i];
        const char *exact = exact_version(runner->tool, spec);
        bool is_latest = runner->tool == RUNNER_UV && text_ends_with(spec->text, "@latest");

        strlist_take(words, exact       ? with_version(runner->tool, spec, exact)
                            : is_latest ? xstrndup(spec->text, strcspn(spec->text, "@"))
                                        : xstrdup(spec->text));
        if (!exact)
            service_comment(service, "%s is not pinned: each build takes the newest that fits.",
                            spec->name);
    }
    return 0;
}

static const char *value_of(const char *option, const char *name)
{
    size_t length = strlen(name);

    return text_starts_with(option, name) && option[length] == '=' ? option + length + 1 : NULL;
}

static int refuse_option(const BuildStage *stage, const char *option, const char *why, Error *err)
{
    error_fill(err, ENOTSUP, "the runner's option %.*s %s", (int)strcspn(option, "="), option, why);
    return error_mend(err,
                      "leave it out; 'docker build --secret id=%s,src=FILE' gives a build its "
                      "registry settings",
                      stage->secret);
}

static int pass_option(const BuildStage *stage, const char *name, const char *option,
                       StrList *words, Error *err)
{
    AUTO_FREE char *bare = without_credentials(option);

    if (!text_equal(bare, option) || secrecy_in_text(option))
        return refuse_option(stage, option, "looks as if it held a secret", err);
    strlist_addf(words, "%s%s", name ?: "", name ? strchr(option, '=') : option);
    return 0;
}

int build_npm_package(Service *service, BuildStage *stage, Error *err)
{
    const Runner *runner = &service->payload.runner;
    AUTO_STRLIST StrList words = {0};
    AUTO_STRLIST StrList built = {0}; /* Empty for all. */
    AUTO_STRLIST StrList name = {0};

    build_use_node(stage);
    strlist_add(&name, runner->specs.items[0].name);
    if (runner->tool == RUNNER_PNPM)
        strlist_add(&built, name.items[0]);
    for (size_t i = 0; i < runner->options.count; i++) {
        const char *option = runner->options.items[i];
        const char *allowed =
            value_of(option, "--allow-build") ?: value_of(option, "--allow-scripts");

        if (allowed)
            strlist_split(&built, allowed, ",");
        else if (strstr(option, "allow-") && strstr(option, "allow-") < strchrnul(option, '='))
            return refuse_option(stage, option, "is unknown to the npm that builds the image", err);
        else if (pass_option(stage, NULL, option, &words, err) < 0)
            return -1;
    }
    if (add_packages(service, &words, err) < 0)
        return -1;
    build_add_download(service, stage, "npm install --prefix . " NPM_DOWNLOAD_OPTIONS " \"$@\"",
                       &words);
    if (!strlist_has(&runner->options, "--ignore-scripts"))
        build_add_scripts(service, stage, "npm rebuild -- \"$@\"", &built);
    run_line_add(&stage->lines, "",
                 runner->bin ? "ln -s node_modules/.bin bin"
                             : "ln -s node_modules/.bin bin; node -e '" LINK_DEFAULT_PROGRAM
                               "' \"$1\"",
                 runner->bin ? NULL : &name);
    return 0;
}

static int read_uv_option(const BuildStage *stage, const char *option, StrList *words, Error *err)
{
    static const char *const about_uv[] = {
        "--managed-python",      "--native-tls",   "--no-config", "--no-managed-python",
        "--no-python-downloads", "--system-certs", NULL};

    if (text_is_one_of(option, about_uv))
        return 0;
    if (value_of(option, "--index-url") || value_of(option, "--default-index"))
        return pass_option(stage, "--index-url", option, words, err);
    if (text_equal(option, "--prerelease=allow")) {
        strlist_add(words, "--pre");
        return 0;
    }
    /* With a second index, pip would also take a stranger's package of a private one's name. */
    return refuse_option(stage, option, "has no safe match in pip, which builds the image", err);
}

int build_python_package(Service *service, BuildStage *stage, Error *err)
{
    const StrList *given = &service->payload.runner.options;
    AUTO_STRLIST StrList words = {0};
    const char *python = NULL;

    for (size_t i = 0; i < given->count; i++)
        python = value_of(given->items[i], "--python") ?: python;
    if (python && (!text_starts_with(python, "3.") || python[strspn(python, DIGITS ".")])) {
        error_fill(err, ENOTSUP, "--python names no image's version");
        return error_mend(err, "write a version, such as --python 3.12");
    }
    build_use_python(stage, python);
    for (size_t i = 0; i < given->count; i++)
        if (!value_of(given->items[i], "--python") &&
            read_uv_option(stage, given->items[i], &words, err) < 0)
            return -1;
    if (add_packages(service, &words, err) < 0)
        return -1;
    build_add_download(service, stage, PIP_DOWNLOAD " \"$@\"", &words);
    return 0;
}
