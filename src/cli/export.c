#include <stdio.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/text.h"
#include "base/user_file.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/export_arguments.h"
#include "export/coverage.h"
#include "policy/config.h"
#include "policy/load.h"
#include "policy/places.h"

enum {
    OUTPUT_MAX_BYTES = 64 * 1024 * 1024
};

static int list_servers(ExportArguments *arguments, Error *err)
{
    AUTO_PLACES Places places = {0};
    AUTO_CONFIG Config config = {0};
    AUTO_PROBLEMS Problems problems = {0};
    AUTO_FREE char *path = NULL;

    if (places_find(&places, err) < 0 ||
        places_find_config(&places, arguments->config, &path, err) < 0)
        return -1;
    if (path)
        config_read(path, &config, &problems);
    if (problems_first(&problems, err) < 0)
        return -1;
    for (size_t i = 0; i < config.servers.count; i++)
        strlist_add(&arguments->names, config.servers.items[i].name);
    if (!config.servers.count) {
        error_fill(err, ENOENT, "there is no server to export%s%s", path ? " in " : "", path ?: "");
        return error_mend(err,
                          "name a config file with --config, or end with '-- COMMAND [ARG...]'");
    }
    if (arguments->request.target != EXPORT_DOCKERFILE || config.servers.count == 1)
        return 0;

    AUTO_FREE char *all = strlist_join(&arguments->names, ", ");

    error_fill(err, POLICY_WRONG_USAGE, "an image holds one server");
    return error_mend(err, "name one of %s", all);
}

/* `ending` is what says which server is meant, where the arguments do not. */
static int load_one(const ExportArguments *arguments, const char *const *ending, Policies *policies,
                    Error *err)
{
    AUTO_STRLIST StrList words = {0}; /* A copy, since loading wipes values in it. */
    Policy *policy = NULL;

    for (size_t i = 0; i < arguments->policy_words.count; i++)
        strlist_add(&words, arguments->policy_words.items[i]);
    for (; *ending; ending++)
        strlist_add(&words, *ending);
    if (policy_load_portable((int)words.count, words.items, &policy, err) < 0)
        return -1;
    policies->items = array_grow(policies->items, policies->count, sizeof(Policy *));
    policies->items[policies->count++] = policy;

    /* The pins are in this machine's store, which a variable may name. */
    char *store = NULL;
    Error ignored; /* Then no pin is found, and only a Dockerfile needs one. */

    if (policy_find_store(arguments->store, arguments->config, &store, &ignored) == 0) {
        free(policy->store);
        policy->store = store;
    }
    return 0;
}

static int load_all(ExportArguments *arguments, Policies *policies, Error *err)
{
    if (arguments->names_server)
        return load_one(arguments, (const char *[]){NULL}, policies, err);
    if (!arguments->names.count && arguments->request.target == EXPORT_SECCOMP)
        return load_one(arguments, (const char *[]){"--", "any", NULL}, policies, err);
    if (!arguments->names.count && list_servers(arguments, err) < 0)
        return -1;
    for (size_t i = 0; i < arguments->names.count; i++)
        if (load_one(arguments, (const char *[]){arguments->names.items[i], NULL}, policies, err) <
            0)
            return -1;
    return 0;
}

static void warn_of_variables(StrList *warnings)
{
    for (const Option *option = options; option < options + option_count; option++)
        if (option->variable && *(getenv(option->variable) ?: "") &&
            coverage_fate(option) != FATE_LOCAL)
            strlist_addf(warnings, "%s is not exported; write %s in the config file, or give %s",
                         option->variable, option->key, option->flag);
}

static int write_output(const char *path, const char *config, const char *text, Error *err)
{
    AUTO_FREE char *real_config = config ? realpath(config, NULL) : NULL;
    AUTO_USER_FILE UserFile file = {0};

    if (user_file_read(path, OUTPUT_MAX_BYTES, &file, err) < 0)
        return err->code == ENOENT ? user_file_create(path, text, strlen(text), err) : -1;
    if (real_config && text_equal(file.real, real_config)) {
        error_fill(err, EEXIST, "%s is the config file", path);
        return error_mend(err, "give --output another name");
    }
    return user_file_replace(&file, text, strlen(text), err);
}

static int export_policies(const ExportArguments *arguments, const Policies *policies, Error *err)
{
    ExportReport report = {0};
    AUTO_FREE char *text = export_make(&arguments->request, policies, &report);

    if (arguments->request.target != EXPORT_SECCOMP)
        warn_of_variables(&report.warnings);
    for (size_t i = 0; text && i < report.warnings.count; i++) {
        AUTO_FREE char *warning = text_printable(report.warnings.items[i]);

        (void)fprintf(stderr, "mcpcage: warning: %s\n", warning);
    }
    for (size_t i = 0; i < report.problems.count; i++)
        error_print(&report.problems.items[i]);
    problems_clear(&report.problems);
    strlist_clear(&report.warnings);
    if (!text)
        return error_set(err, EINVAL, "nothing was exported");
    if (arguments->output)
        return write_output(arguments->output, policies->items[0]->config_file, text, err);
    (void)fputs(text, stdout); /* main reports a failure to write. */
    return 0;
}

int command_export(int argc, char **argv)
{
    __attribute__((cleanup(export_arguments_clear))) ExportArguments arguments = {0};
    Policies policies = {0};
    Error err;

    if (export_arguments_read(argc, argv, &arguments, &err) < 0) {
        if (!err.mend[0])
            error_add_mend(&err, "see 'mcpcage export --help'");
        error_print(&err);
        return EXIT_USAGE;
    }

    int result = load_all(&arguments, &policies, &err);

    if (result == 0)
        result = export_policies(&arguments, &policies, &err);
    for (size_t i = 0; i < policies.count; i++)
        policy_free(policies.items[i]);
    free(policies.items);

    int status = exit_status_of(result, &err);

    return result < 0 && err.code == POLICY_WRONG_USAGE ? EXIT_USAGE : status;
}
