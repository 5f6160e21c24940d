/* What a policy is made from: the config file, flags, docker lines, profiles, and imported files.
 */
#include "policy/config.h"
#include "base/path.h"
#include "fuzz.h"
#include "learn/import.h"
#include "plan/seccomp/profile.h"
#include "policy/load.h"
#include "policy/profile.h"
#include "policy/yaml_text.h"

#define AUTO_DOCUMENT __attribute__((cleanup(document_clear)))

/* The plan compares paths as text, and relies on this. */
static void check_path(const char *path)
{
    AUTO_FREE char *tidy = path ? path_tidy(path) : NULL;

    require(!path || (path[0] == '/' && text_equal(path, tidy) && !path_has_dot_dot(path)));
}

static void check_policy(const Policy *policy)
{
    const FilesystemPolicy *files = &policy->filesystem;
    const PathRules *lists[] = {&files->read, &files->write, &files->hide, &files->sockets};
    AUTO_JSON json_t *described = policy_describe(policy);

    require(json_array_size(described) > 0);
    require(!policy->name || server_name_is_valid(policy->name));
    check_path(files->workspace);
    check_path(policy->store);
    for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
        for (size_t j = 0; j < lists[i]->count; j++) {
            check_path(lists[i]->items[j].source);
            check_path(lists[i]->items[j].target);
        }
    }
    for (size_t i = 0; i < policy->isolation.line.volumes.count; i++)
        check_path(policy->isolation.line.volumes.items[i].target);
    for (size_t i = 0; i < policy->env.count; i++)
        require(policy->env.items[i].file || !strchr(policy->env.items[i].name, '='));
    require(!policy->isolation.image || policy->isolation.image[0] != '-');
}

static void visit(void *context, const Policy *policy, Problems *problems)
{
    (void)context;
    if (problems->count == 0)
        check_policy(policy);
}

static size_t count_problems(Span text)
{
    AUTO_PROBLEMS Problems problems = {0};
    Error err;

    fuzz_write("config.yaml", text);
    require(policy_check_file("config.yaml", visit, NULL, &problems, &err) == 0);
    return problems.count;
}

static void check_config_file(Span input)
{
    (void)count_problems(input);
}

static void check_flags(Span input)
{
    AUTO_STRLIST StrList words = {0};
    Policy *policy = NULL;
    Error err;

    fuzz_write("config.yaml", span_of("version: 1\nservers: {a: {command: x}}\n"));
    input_words(input, &words);
    if (policy_load((int)words.count, words.items, &policy, &err) < 0)
        return;
    check_policy(policy);
    policy_free(policy);
}

static void check_profile(Span input)
{
    Profile *profile = xcalloc(1, sizeof *profile);
    Error err;

    *profile = (Profile){
        .name = xstrdup("a"), .folder = xstrdup(fuzz_folder()), .text = input_text(input)};
    if (profile_parse(profile, "file", fuzz_folder(), &err) == 0)
        for (size_t i = 0; i < profile->arguments.count; i++)
            require(profile->arguments.items[i].from.count > 0);
    profile_free(profile);
}

static void check_node(const Node *ours, const json_t *theirs) // NOLINT(misc-no-recursion)
{
    const Nodes *children = &ours->children;

    if (json_is_object(theirs)) {
        require(ours->kind == NODE_MAP && children->count == 2 * json_object_size(theirs));
        for (size_t i = 0; i < children->count; i += 2)
            check_node(children->items[i + 1], json_object_get(theirs, children->items[i]->text));
    } else if (json_is_array(theirs)) {
        require(ours->kind == NODE_LIST && children->count == json_array_size(theirs));
        for (size_t i = 0; i < children->count; i++)
            check_node(children->items[i], json_array_get(theirs, i));
    } else {
        require(theirs && ours->kind == NODE_TEXT && node_is_null(ours) == json_is_null(theirs));
        require(!json_is_string(theirs) || text_equal(ours->text, json_string_value(theirs)));
    }
}

/* JSON means what it means to Jansson, or is refused. So does the YAML that we write for it. */
static void check_json(Span input)
{
    AUTO_FREE char *text = input_text(input);
    AUTO_JSON json_t *theirs = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
    AUTO_DOCUMENT Document document = {0};
    AUTO_DOCUMENT Document written = {0};
    Error err;

    if (!theirs || document_parse(text, "file", &document, &err) < 0)
        return;
    check_node(document.root, theirs);

    AUTO_FREE char *yaml = yaml_text(theirs);

    require(yaml && document_parse(yaml, "file", &written, &err) == 0);
    check_node(written.root, theirs);
}

/* What an import writes is a config file without a fault. */
static void check_import(ImportFormat format, Span input)
{
    __attribute__((cleanup(imported_clear))) Imported imported = {0};
    Error err;

    fuzz_write("foreign.json", input);
    if (import_file(format, "foreign.json", NULL, &imported, &err) == 0)
        require(count_problems(span_of(imported.text)) == 0);
}

static void check_srt(Span input)
{
    check_import(IMPORT_SRT, input);
}

static void check_toolhive(Span input)
{
    check_import(IMPORT_TOOLHIVE, input);
}

static void check_seccomp_profile(Span input)
{
    AUTO_FREE char *text = input_text(input);
    AUTO_RULESET Ruleset ruleset = {0};
    AUTO_STRLIST StrList warnings = {0};
    Error err;

    require(seccomp_library_load(&err) == 0);
    if (profile_read(text, &ruleset, &warnings, &err) < 0)
        return;
    require(profile_action_name(ruleset.otherwise));
    for (size_t i = 0; i < ruleset.calls.count; i++) {
        const CallRule *rule = &ruleset.calls.items[i];

        require(rule->call >= 0 && rule->condition_count <= MAX_CONDITIONS);
        for (unsigned j = 0; j < rule->condition_count; j++)
            require(rule->conditions[j].arg < MAX_CONDITIONS);
    }
}

const FuzzPart fuzz_parts[] = {
    {'c', check_config_file},
    {'f', check_flags},
    {'p', check_profile},
    {'j', check_json},
    {'s', check_srt},
    {'t', check_toolhive},
    {'o', check_seccomp_profile},
    {0},
};
