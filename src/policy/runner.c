#include "policy/runner.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/spec.h"

typedef enum {
    USE_DROP, /* It changes only what the runner prints or asks, or when it looks for news. */
    USE_PASS,
    USE_PACKAGE,
    USE_WITH,
} Use;

typedef struct {
    unsigned tools;
    const char *names; /* Parted by spaces. The first is what is passed on. */
    bool takes_value;
    Use use;
} RunnerOption;

enum {
    NPM = 1 << RUNNER_NPM,
    PNPM = 1 << RUNNER_PNPM,
    UV = 1 << RUNNER_UV,
};

static const RunnerOption OPTIONS[] = {
    {NPM | PNPM, "--yes -y --quiet -q --silent -s --no-color", false, USE_DROP},
    {NPM, "--no-audit --no-fund --no-progress --no-update-notifier --prefer-online", false,
     USE_DROP},
    {NPM | PNPM, "--loglevel --reporter", true, USE_DROP},
    {NPM | PNPM, "--package", true, USE_PACKAGE},
    {NPM | PNPM, "--registry", true, USE_PASS},
    {NPM | PNPM, "--prefer-offline", false, USE_PASS},
    {NPM | PNPM, "--ignore-scripts", false, USE_PASS},
    {NPM, "--legacy-peer-deps", false, USE_PASS},
    {NPM, "--before", true, USE_PASS},
    {NPM, "--min-release-age", true, USE_PASS},
    {NPM, "--allow-scripts", true, USE_PASS},
    {NPM, "--strict-allow-scripts", false, USE_PASS},
    {NPM, "--dangerously-allow-all-scripts", false, USE_PASS},
    {NPM, "--allow-git", true, USE_PASS},
    {NPM, "--allow-remote", true, USE_PASS},
    {PNPM, "--allow-build", true, USE_PASS},

    {UV, "--quiet -q -qq --verbose -v --no-progress --isolated --no-env-file", false, USE_DROP},
    {UV, "--refresh --upgrade -U --reinstall --no-cache -n --compile-bytecode", false, USE_DROP},
    {UV, "--color --link-mode --refresh-package --upgrade-package -P --reinstall-package", true,
     USE_DROP},
    {UV, "--from", true, USE_PACKAGE},
    {UV, "--with -w", true, USE_WITH},
    {UV, "--python -p", true, USE_PASS},
    {UV, "--index", true, USE_PASS},
    {UV, "--default-index", true, USE_PASS},
    {UV, "--index-url -i", true, USE_PASS},
    {UV, "--extra-index-url", true, USE_PASS},
    {UV, "--find-links -f", true, USE_PASS},
    {UV, "--index-strategy", true, USE_PASS},
    {UV, "--allow-insecure-host", true, USE_PASS},
    {UV, "--prerelease", true, USE_PASS},
    {UV, "--resolution", true, USE_PASS},
    {UV, "--exclude-newer", true, USE_PASS},
    {UV, "--torch-backend", true, USE_PASS},
    {UV, "--no-index", false, USE_PASS},
    {UV, "--no-config", false, USE_PASS},
    {UV, "--native-tls", false, USE_PASS},
    {UV, "--system-certs", false, USE_PASS},
    {UV, "--managed-python", false, USE_PASS},
    {UV, "--no-managed-python", false, USE_PASS},
    {UV, "--no-python-downloads", false, USE_PASS},
};

typedef struct {
    const char *program;
    const char *subcommand[3];
    RunnerTool tool;
} Form;

static const Form FORMS[] = {
    {"npx", {NULL}, RUNNER_NPM},        {"npm", {"exec"}, RUNNER_NPM},  {"npm", {"x"}, RUNNER_NPM},
    {"pnpx", {NULL}, RUNNER_PNPM},      {"pnpm", {"dlx"}, RUNNER_PNPM}, {"uvx", {NULL}, RUNNER_UV},
    {"uv", {"tool", "run"}, RUNNER_UV},
};

typedef struct {
    const Form *form;
    const StrList *args;
    size_t at;
    StrList packages, with, operands;
    StrList options;
    char *why_not;
} Parser;

static const RunnerOption *find_option(const Form *form, const char *name)
{
    static const RunnerOption scope_registry = {NPM | PNPM, NULL, true, USE_PASS};

    if (text_equal(form->program, "npx") && text_equal(name, "-p"))
        name = "--package";
    if (form->tool != RUNNER_UV && text_starts_with(name, "--@") &&
        text_ends_with(name, ":registry"))
        return &scope_registry;
    for (size_t i = 0; i < ARRAY_LEN(OPTIONS); i++) {
        AUTO_STRLIST StrList names = {0};

        if (OPTIONS[i].tools & 1U << form->tool)
            strlist_split(&names, OPTIONS[i].names, " ");
        if (strlist_has(&names, name))
            return &OPTIONS[i];
    }
    return NULL;
}

/* `--with a,b` names two packages, but `a[x,y]` and `a>1,<2` one each. */
static void add_with(StrList *list, const char *text)
{
    const char *start = text;
    bool in_extras = false;

    for (const char *at = text; *at; at++) {
        in_extras = *at == '[' || (in_extras && *at != ']');
        if (*at == ',' && !in_extras && !strchr("<>=!~", at[1 + strspn(at + 1, " ")])) {
            strlist_take(list, xstrndup(start, (size_t)(at - start)));
            start = at + 1 + strspn(at + 1, " ");
        }
    }
    strlist_add(list, start);
}

static void use_option(Parser *parser, const RunnerOption *option, const char *name,
                       const char *value)
{
    const char *names = option->names ?: name;

    if (option->use == USE_PASS)
        strlist_addf(&parser->options, "%.*s%s%s", (int)strcspn(names, " "), names,
                     value ? "=" : "", value ?: "");
    else if (option->use == USE_PACKAGE && value)
        strlist_add(&parser->packages, value);
    else if (option->use == USE_WITH && value)
        add_with(&parser->with, value);
}

static void read_option(Parser *parser, const char *word)
{
    AUTO_FREE char *name = xstrndup(word, strcspn(word, "="));
    const RunnerOption *option = find_option(parser->form, name);
    const char *value = strchr(word, '=') ? strchr(word, '=') + 1 : NULL;
    const char *problem = NULL;

    if (!option || (!option->takes_value && value && !text_equal(value, "true")))
        problem = "is not one that mcpcage follows";
    else if (option->takes_value && !value && parser->at == parser->args->count)
        problem = "has no value";
    else if (option->takes_value)
        use_option(parser, option, name, value ?: parser->args->items[parser->at++]);
    else
        use_option(parser, option, name, NULL);
    if (problem && !parser->why_not)
        parser->why_not = xasprintf("the option %.40s %s", name, problem);
}

/* Returns whether the words hold the form's subcommand. */
static bool read_words(Parser *parser)
{
    const char *const *subcommand = parser->form->subcommand;
    /* npm alone goes on reading its own options after the package's name. */
    bool options_go_on = text_equal(parser->form->program, "npm");
    bool options_ended = false;

    while (parser->at < parser->args->count) {
        const char *word = parser->args->items[parser->at++];

        if (!options_ended && text_equal(word, "--")) {
            options_ended = true;
        } else if (!options_ended && word[0] == '-') {
            read_option(parser, word);
        } else if (!*subcommand) {
            strlist_add(&parser->operands, word);
            options_ended = options_ended || !options_go_on;
        } else if (text_equal(word, *subcommand)) {
            subcommand++;
        } else if (!parser->why_not) { /* Else it may be the value of the unknown option. */
            return false;
        }
    }
    return !*subcommand;
}

static const char *add_specs(Runner *runner, char *const *texts, size_t count)
{
    const char *problem = NULL;

    for (size_t i = 0; i < count && !problem; i++)
        problem = spec_parse(runner->tool, texts[i], LIST_APPEND(&runner->specs));
    return problem;
}

static bool is_python(const char *name)
{
    const char *version = text_starts_with(name, "python") ? name + strlen("python") : NULL;

    return version && !version[strspn(version, "0123456789.")];
}

static const char *settle(const Parser *parser, Runner *runner)
{
    const StrList *operands = &parser->operands;
    const StrList *packages = &parser->packages;

    if (!operands->count)
        return "it names nothing to run";

    const char *problem = packages->count ? add_specs(runner, packages->items, packages->count)
                                          : add_specs(runner, operands->items, 1);

    if (problem || (problem = add_specs(runner, parser->with.items, parser->with.count)))
        return problem;
    if (packages->count)
        runner->bin = xstrdup(operands->items[0]);
    else if (runner->tool == RUNNER_UV && runner->specs.items[0].name)
        runner->bin = xstrdup(runner->specs.items[0].name);
    if (runner->bin && (!*runner->bin || strpbrk(runner->bin, "/@= ")))
        return "its program is not a plain name";
    if (runner->tool == RUNNER_UV &&
        (packages->count > 1 || (runner->bin && is_python(runner->bin))))
        return "it runs no program of one package";
    for (size_t i = 1; i < operands->count; i++)
        strlist_add(&runner->args, operands->items[i]);
    for (size_t i = 0; i < parser->options.count; i++)
        strlist_add(&runner->options, parser->options.items[i]);
    return NULL;
}

static void parser_clear(Parser *parser)
{
    strlist_clear(&parser->packages);
    strlist_clear(&parser->with);
    strlist_clear(&parser->operands);
    strlist_clear(&parser->options);
    free(parser->why_not);
}

Runner runner_parse(const char *command, const StrList *args)
{
    for (const Form *form = FORMS; form < FORMS + ARRAY_LEN(FORMS); form++) {
        __attribute__((cleanup(parser_clear))) Parser parser = {.form = form, .args = args};
        Runner runner = {.tool = form->tool};

        if (!text_equal(path_name(command), form->program) || !read_words(&parser))
            continue;

        const char *problem = parser.why_not ?: settle(&parser, &runner);

        if (!problem)
            return runner;
        runner_clear(&runner);
        return (Runner){.tool = form->tool, .why_not = xstrdup(problem)};
    }
    return (Runner){0};
}

void runner_clear(Runner *runner)
{
    for (size_t i = 0; i < runner->specs.count; i++)
        spec_clear(&runner->specs.items[i]);
    free(runner->specs.items);
    free(runner->why_not);
    free(runner->bin);
    strlist_clear(&runner->args);
    strlist_clear(&runner->options);
    *runner = (Runner){0};
}

const char *runner_tool_name(RunnerTool tool)
{
    static const char *const names[] = {
        [RUNNER_NONE] = "", [RUNNER_NPM] = "npm", [RUNNER_PNPM] = "pnpm", [RUNNER_UV] = "uv"};

    return names[tool];
}
