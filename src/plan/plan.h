/* The policy, resolved against this host. Making a plan reads the disk and changes nothing. */
#pragma once

#include "base/error.h"
#include "plan/gaps.h"
#include "plan/mounts.h"
#include "plan/oauth.h"
#include "plan/seccomp.h"
#include "policy/policy.h"

#define SANDBOX_WORKSPACE "/workspace"

typedef enum {
    REMARK_NOTE,    /* For `explain`. */
    REMARK_WARNING, /* Also shown and logged at each start. */
    REMARK_UNSAFE,  /* A warning about what allowUnsafe let through. */
} RemarkLevel;

typedef struct {
    RemarkLevel level;
    char *text;
} Remark;

typedef struct {
    Remark *items;
    size_t count;
} Remarks;

typedef struct {
    char *name;
    char *value;
    char *origin;
    bool is_doubtful; /* A server could have written the value. */
} Variable;

typedef struct {
    Variable *items;
    size_t count;
} Variables;

const Variable *variables_find(const Variables *variables, const char *name);
Variable *variables_set(Variables *variables, const char *name, const char *value,
                        const char *origin);
void variables_lead_path(Variables *variables, const char *folder); /* Puts it first on PATH. */
void variables_clear(Variables *variables);
bool variable_names_proxy(const char *name); /* Those are inherited in network mode `full`. */

typedef struct {
    const Policy *policy;
    Isolation isolation; /* The back end that it was made for. */
    Error *obstacle;     /* Why that back end cannot be used, or NULL. */
    Gaps gaps;

    char *executable;
    StrList argv;
    Variables env;
    char *cwd;
    bool runs_offline; /* The command is npx or the like, and has only its cache. */

    char *user_name;
    char *home;     /* Where the server's own home is mounted. */
    uid_t host_uid; /* Who the server is on the host. */
    gid_t host_gid;
    uid_t inside_uid; /* In a container. Its back end sets these, once it knows the engine. */
    gid_t inside_gid;
    bool changes_user;
    bool owns_devices; /* It is root, and so the owner of the nodes in /dev. */

    Mounts mounts;         /* Sorted. */
    Territory territory;   /* With the real path of the store. */
    StrList to_remember;   /* Write grants that the store must record before the server runs. */
    char *new_config;      /* A config file that it must add to its list, or NULL. */
    StrList known_configs; /* That list, as it was when the plan was made. */
    StrList own_folders;   /* mcpcage's folders that must exist, so that they can be hidden. */
    char *scratch;         /* The run's temporary folders, where there is no own tree; or NULL. */
    StrList unguarded;     /* Files that the host would run, absent and so open to being created. */

    char *tool;         /* The real path of the back end's program, if it has one. */
    const char *engine; /* For a container, that program's name: podman or docker. */
    char *init;         /* The real path of mcpcage-init. */
    int landlock_abi;   /* 0 where Landlock is not used. */
    SeccompFilter seccomp;
    bool is_observed; /* Its calls on paths are shown to `learn`. The supervisor sets this. */
    OAuthPlan oauth;

    Remarks remarks;
} Plan;

/* `policy` must outlive the plan. On failure, `ret_status` is what `run` exits with. */
int plan_make(const Policy *policy, Plan **ret, int *ret_status, Error *err);
/* The same for one of the policy's fallbacks. A fault that another back end might not have is no
 * failure: it is the plan's `obstacle`. */
int plan_make_for(const Policy *policy, Isolation isolation, Plan **ret, int *ret_status,
                  Error *err);
void plan_free(Plan *plan);

/* Only the grants, the program, the environment and the working folder, as under bubblewrap. It is
 * quick, and has no guards, so it is for looking at and must never be run. */
int plan_sketch(const Policy *policy, Plan **ret, int *ret_status, Error *err);

/* Whether the server gets a file tree of its own, made of `mounts`. If not, it is in the host's. */
static inline bool plan_has_own_tree(const Plan *plan)
{
    return plan->isolation == ISOLATION_BUBBLEWRAP || plan->isolation == ISOLATION_CONTAINER;
}

/* Keeps a copy of `why` as the obstacle, unless the plan has one. */
void plan_obstruct(Plan *plan, const Error *why);

/* Adds a remark, unless the plan has it already. */
void plan_remark(Plan *plan, RemarkLevel level, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* For one that has been said by other means. */
void plan_drop_remark(Plan *plan, const char *text);
