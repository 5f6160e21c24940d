#include "cli/export_arguments.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/options.h"
#include "policy/spelling.h"

#define LOWER_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum {
    TAG_MAX = 128,
    REGISTRY_MAX = 180,
};

static const char *const OWN_FLAGS[] = {"--allow-weaker", "--not-secret", "--output", "--registry",
                                        "--source",       "--tag",        NULL};

static int read_target(const char *word, ExportTarget *ret, Error *err)
{
    AUTO_STRLIST StrList targets = {0};

    for (size_t i = 0; EXPORT_TARGETS[i]; i++) {
        if (word && text_equal(word, EXPORT_TARGETS[i])) {
            *ret = (ExportTarget)i;
            return 0;
        }
        strlist_add(&targets, EXPORT_TARGETS[i]);
    }
    if (word && word[0] != '-')
        error_fill(err, EINVAL, "cannot export to '%.80s'", word);
    else
        error_fill(err, EINVAL, "the first argument must say what to export");
    return spelling_mend(err, word ?: "", &targets, "write one of");
}

static int read_source(ExportArguments *arguments, const char *value, Error *err)
{
    AUTO_FREE char *here = getcwd(NULL, 0);

    free(arguments->source);
    arguments->source =
        path_has_dot_dot(value) ? realpath(value, NULL) : path_absolute(here ?: "/", value);
    arguments->request.source = arguments->source;
    return arguments->source ? 0 : error_errno(err, "--source: cannot find %.200s", value);
}

static bool is_made_of(const char *text, const char *ends, const char *letters, size_t most)
{
    size_t length = strlen(text);

    return length <= most && strspn(text, ends) && strspn(text, letters) == length &&
           strchr(ends, text[length - 1]);
}

static int read_own_flag(ExportArguments *arguments, const char *flag, const char *value,
                         Error *err)
{
    ExportRequest *request = &arguments->request;

    if (text_equal(flag, "--allow-weaker")) {
        request->allow_weaker = true;
        return value ? error_set(err, EINVAL, "%s takes no value", flag) : 0;
    }
    if (!value || !*value)
        return error_set(err, EINVAL, "%s needs a value", flag);
    if (text_equal(flag, "--source"))
        return read_source(arguments, value, err);
    if (text_equal(flag, "--not-secret")) {
        strlist_split(&request->not_secret, value, ",");
    } else if (text_equal(flag, "--output")) {
        arguments->output = text_equal(value, "-") ? NULL : value;
    } else if (text_equal(flag, "--tag")) {
        request->tag = value;
        if (!is_made_of(value, LOWER_AND_DIGITS UPPER, LOWER_AND_DIGITS UPPER "._-", TAG_MAX))
            return error_set(err, EINVAL, "--tag takes letters and digits, parted by . _ or -");
    } else {
        request->registry = value;
        if (!is_made_of(value, LOWER_AND_DIGITS, LOWER_AND_DIGITS "._-:/", REGISTRY_MAX) ||
            strstr(value, "//"))
            return error_set(err, EINVAL, "--registry takes a name such as registry.example/team");
    }
    return 0;
}

/* The policy's own complaint would not know of our flags. */
static int check_spelling(const char *flag, Error *err)
{
    AUTO_STRLIST StrList flags = {0};

    for (const char *const *own = OWN_FLAGS; *own; own++)
        strlist_add(&flags, *own);
    for (size_t i = 0; i < option_count; i++)
        if (options[i].flag)
            strlist_add(&flags, options[i].flag);
    if (strlist_has(&flags, flag))
        return 0;

    const char *nearest = spelling_nearest(flag, &flags);

    error_fill(err, EINVAL, "unknown option '%.*s'", flag[1] == '-' ? (int)strcspn(flag, " ") : 2,
               flag);
    return nearest ? error_mend(err, "did you mean '%s'?", nearest) : -1;
}

/* Reads the flag at argv[*at], and moves on to its value if that stands apart. */
static int read_flag(ExportArguments *arguments, char **argv, int *at, Error *err)
{
    const char *word = argv[*at];
    AUTO_FREE char *flag = xstrndup(word, strcspn(word, "="));
    const char *value = word[strlen(flag)] ? word + strlen(flag) + 1 : NULL;
    const Option *option = option_by_flag(flag);
    bool takes_value = option ? option->argument != NULL : !text_equal(flag, "--allow-weaker");

    if (check_spelling(flag, err) < 0)
        return -1;
    if (takes_value && !value && argv[*at + 1] && !text_starts_with(argv[*at + 1], "--"))
        value = argv[++*at];
    if (!option)
        return read_own_flag(arguments, flag, value, err);
    if (takes_value && !value)
        return error_set(err, EINVAL, "%s needs a value", flag);
    strlist_addf(&arguments->policy_words, "%s%s%s", flag, value ? "=" : "", value ?: "");
    if (text_equal(flag, "--config"))
        arguments->config = value;
    if (text_equal(flag, "--store"))
        arguments->store = value;
    arguments->names_server |= text_equal(flag, "--name") || text_equal(flag, "--image");
    return 0;
}

static int check_counts(const ExportArguments *arguments, Error *err)
{
    ExportTarget target = arguments->request.target;

    if (arguments->names.count && arguments->names_server) {
        error_fill(err, EINVAL, "a server's name stands beside a command or --name");
        return error_mend(err,
                          "name servers of the config file, or end with '-- COMMAND [ARG...]'");
    }
    if (arguments->names.count > 1 && (target == EXPORT_DOCKERFILE || target == EXPORT_SECCOMP))
        return error_set(err, EINVAL, "'export %s' takes one server", EXPORT_TARGETS[target]);
    if (arguments->source && target != EXPORT_DOCKERFILE)
        return error_set(err, EINVAL, "--source is for 'export dockerfile'");
    return 0;
}

int export_arguments_read(int argc, char **argv, ExportArguments *ret, Error *err)
{
    int at = 1;

    *ret = (ExportArguments){.request.version = MCPCAGE_VERSION};
    if (read_target(argv[0], &ret->request.target, err) < 0)
        return -1;
    /* Other bytes cannot be written in YAML, and could pass for a reference. */
    for (int i = 1; i < argc; i++) {
        AUTO_JSON json_t *checked = json_string(argv[i]);

        if (!checked)
            return error_set(err, EILSEQ, "argument %d is not UTF-8", i + 1);
    }
    for (; at < argc && !text_equal(argv[at], "--"); at++) {
        /* It could be the rest of a secret, which a message about a name would show. */
        if (argv[at][0] != '-' && at > 2 && text_equal(argv[at - 2], "--env"))
            return error_set(err, EINVAL, "write --env NAME=VALUE, after the servers' names");
        if (argv[at][0] != '-')
            strlist_add_once(&ret->names, argv[at]);
        else if (read_flag(ret, argv, &at, err) < 0)
            return -1;
    }
    ret->names_server |= at < argc;
    for (; at < argc; at++)
        strlist_add(&ret->policy_words, argv[at]);
    return check_counts(ret, err);
}

void export_arguments_clear(ExportArguments *arguments)
{
    strlist_clear(&arguments->request.not_secret);
    strlist_clear(&arguments->names);
    strlist_clear(&arguments->policy_words);
    free(arguments->source);
}
