#include "learn/learn.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/path.h"
#include "base/text.h"
#include "base/user_file.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "learn/config_edit.h"
#include "packages/packages.h"
#include "policy/load.h"
#include "policy/places.h"
#include "supervisor/supervisor.h"

/* Before the policy is loaded, since that needs the file to exist. */
static const char *find_config_flag(char **argv)
{
    const char *config = NULL;

    for (; *argv && !text_equal(*argv, "--"); argv++) {
        if (text_starts_with(*argv, "--config="))
            config = *argv + strlen("--config=");
        else if (text_equal(*argv, "--config") && argv[1] && !text_starts_with(argv[1], "--"))
            config = argv[1];
    }
    return config;
}

/* A file that is named must exist to be loaded, so it is made here. The default one can wait. */
static int find_file_to_save(const char *flag, char **ret, Error *err)
{
    const char *named = flag ?: getenv("MCPCAGE_CONFIG") ?: "";
    AUTO_PLACES Places places = {0};
    AUTO_FREE char *path = NULL;

    if (places_find(&places, err) < 0 || places_find_config(&places, flag, &path, err) < 0)
        return -1;
    if (!path && *named) {
        error_fill(err, POLICY_WRONG_USAGE, "--save needs a config file, and %s is none", named);
        return error_mend(err, "name one with --config");
    }
    if (path && *named && access(path, F_OK) < 0 && errno == ENOENT &&
        user_file_create(path, CONFIG_EMPTY, strlen(CONFIG_EMPTY), err) < 0)
        return -1;
    *ret = path ? TAKE_PTR(path) : path_join(places.config_folder, "config.yaml");
    return 0;
}

static int learn(Learning *learning, Policy *policy, int *status, Error *err)
{
    AUTO_JSON json_t *package = NULL;

    if (learn_prepare(learning, policy, err) < 0)
        return -1;
    if (learning->shows)
        return packages_foresee(policy, &package, err) < 0 ? -1
                                                           : learn_conclude(learning, policy, err);
    *status = packages_make_ready(policy, true);
    return *status ? 0 : learn_observe(learning, policy, status, err);
}

int command_learn(int argc, char **argv)
{
    __attribute__((cleanup(learn_clear))) Learning learning = {0};
    AUTO_FREE char *file = NULL;
    Policy *policy = NULL;
    bool saves = arguments_take_switch(&argc, argv, "--save");
    Error err = {0};
    int status = 0;
    int result = 0;

    learning.shows = arguments_take_switch(&argc, argv, "--show");
    learning.forgets = arguments_take_switch(&argc, argv, "--forget");
    if (learning.shows && learning.forgets)
        result = error_set(&err, POLICY_WRONG_USAGE, "--forget would leave nothing to --show");
    else if (saves)
        result = find_file_to_save(find_config_flag(argv), &file, &err);
    learning.save_to = file;
    if (result == 0 && policy_load(argc, argv, &policy, &err) == 0 &&
        learn(&learning, policy, &status, &err) == 0) {
        policy_free(policy);
        return status;
    }

    AUTO_FREE char *name = NULL;
    AUTO_FREE char *store = NULL;

    policy_free(policy);
    error_print(&err);
    if (learning.shows)
        return err.code == POLICY_WRONG_USAGE ? EXIT_USAGE : EXIT_PROBLEM;
    if (policy_locate(argc, argv, &name, &store))
        supervise_log_refusal(store, name, &err);
    return EXIT_REFUSED;
}
