#include "base/exit_code.h"
#include "cli/commands.h"
#include "policy/load.h"
#include "supervisor/supervisor.h"

int command_run(int argc, char **argv)
{
    Policy *policy = NULL;
    Error err = {0};

    if (policy_load(argc, argv, &policy, &err) < 0) {
        error_print(&err);
        return EXIT_REFUSED;
    }

    int status = supervise(policy);

    policy_free(policy);
    return status;
}
