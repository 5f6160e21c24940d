#include "base/cleanup.h"
#include "base/exit_code.h"
#include "cli/commands.h"
#include "packages/packages.h"
#include "policy/load.h"
#include "supervisor/supervisor.h"

int command_run(int argc, char **argv)
{
    Policy *policy = NULL;
    Error err = {0};

    if (policy_load(argc, argv, &policy, &err) < 0) {
        AUTO_FREE char *name = NULL;
        AUTO_FREE char *store = NULL;

        if (policy_locate(argc, argv, &name, &store))
            supervise_log_refusal(store, name, &err);
        error_print(&err);
        return EXIT_REFUSED;
    }

    int status = packages_make_ready(policy, true) ?: supervise(policy);

    policy_free(policy);
    return status;
}
