#include "doctor/doctor.h"

#include <sys/utsname.h>

#include "base/cleanup.h"
#include "doctor/checkup.h"
#include "policy/load.h"

enum {
    DOCUMENT_VERSION = 1
};

static const struct {
    const char *section;
    void (*check)(Checkup *checkup);
} CHECKS[] = {
    {"Back ends", check_back_ends},
    {"Kernel", check_kernel},
    {"Kernel", check_namespaces},
    {"Kernel", check_walls},
    {"Kernel", check_cgroups},
    {"Kernel", check_fuse},
    {"Store", check_store},
    {"Package managers", check_package_managers},
    {"Container engines", check_engines},
};

static json_t *describe_host(const Platform *platform)
{
    json_t *host = json_new_object();
    struct utsname system;

    json_put(host, "name", json_text(platform->distro.name));
    json_put(host, "family", json_text(distro_family_name(platform->distro.family)));
    json_put(host, "kernel", json_text(uname(&system) == 0 ? system.release : NULL));
    json_put(host, "inContainer", json_boolean(platform->container != CONTAINER_NONE));
    json_put(host, "uid", json_integer(geteuid()));
    return host;
}

/* With settings that cannot be read, the host is still looked at, under the built-in ones. */
static Policy *load_settings(Checkup *checkup, const Wishes *wishes, const Scratch *scratch)
{
    Policy *policy = NULL;
    Error err = {0};

    if (wishes_load(wishes, &policy, &err) == 0) {
        checkup_add(checkup, "config", STATUS_OK, NULL, "%s",
                    policy->config_file ?: "there is no config file");
        return policy;
    }
    checkup_add(checkup, "config", STATUS_PROBLEM, &err, "%s", err.message);

    const Wishes built_in = {.config = "/dev/null",
                             .store = wishes->store ?: getenv("MCP_PACKAGE_STORE_DIR")};
    char **own = environ;

    if (scratch) /* Its environment has no MCP_* variable, which may be what is wrong. */
        environ = scratch->env.items;
    if (wishes_load(&built_in, &policy, &err) == 0)
        checkup_note(checkup, "the checks below take the built-in settings");
    environ = own;
    return policy;
}

json_t *doctor_run(const Wishes *wishes)
{
    AUTO_SCRATCH Scratch scratch = SCRATCH_NONE;
    Checkup checkup = {.checks = json_new_array(), .section = "Setup", .in_use = ISOLATION_COUNT};
    json_t *document = json_new_object();
    Error err;

    platform_find(&checkup.platform);

    bool is_open = scratch_open(&scratch, &err) == 0;
    Policy *policy = load_settings(&checkup, wishes, is_open ? &scratch : NULL);

    if (is_open && (!policy || scratch_learn_territory(&scratch, policy->store, &err) == 0))
        checkup.scratch = &scratch;
    else
        checkup_add(&checkup, "trials", STATUS_PROBLEM, &err, "no back end can be tried: %s",
                    err.message);
    checkup.policy = policy;
    for (size_t i = 0; policy && i < ARRAY_LEN(CHECKS); i++) {
        checkup.section = CHECKS[i].section;
        CHECKS[i].check(&checkup);
    }
    policy_free(policy);
    json_put(document, "version", json_integer(DOCUMENT_VERSION));
    json_put(document, "ok", json_boolean(!checkup.has_problem));
    json_put(document, "isolation",
             json_text(checkup.in_use == ISOLATION_COUNT ? NULL : ISOLATION_NAMES[checkup.in_use]));
    json_put(document, "host", describe_host(&checkup.platform));
    json_put(document, "checks", checkup.checks);
    return document;
}
