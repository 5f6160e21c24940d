#include <fcntl.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "plan/seccomp.h"
#include "policy/load.h"
#include "policy/options.h"

enum {
    SECCOMP_PROFILE_MAX_BYTES = 4 * 1024 * 1024,
    WARNINGS_MAX = 100,
};

typedef struct {
    char *file;
    size_t server_count;
    StrList warnings;
} Findings;

static void add_warnings(Findings *findings, const Policy *policy, const StrList *warnings)
{
    for (size_t i = 0; i < warnings->count && findings->warnings.count < WARNINGS_MAX; i++)
        strlist_addf(&findings->warnings, "%s: %s", policy->name ? policy->name : "defaults",
                     warnings->items[i]);
}

/* Where the system call that a message quotes was written, or else the profile. */
static const char *seccomp_origin(const Policy *policy, const char *message)
{
    const StrList *lists[] = {&policy->seccomp.allow, &policy->seccomp.deny};
    const char *keys[] = {"seccomp.allow", "seccomp.deny"};

    for (size_t list = 0; list < ARRAY_LEN(lists); list++) {
        const StrList *origins = &policy->origins[option_index(option_by_key(keys[list]))];

        for (size_t i = 0; i < lists[list]->count; i++) {
            AUTO_FREE char *quoted = xasprintf("'%s'", lists[list]->items[i]);

            if (strstr(message, quoted))
                return origins->items[i];
        }
    }
    if (policy->seccomp.profile)
        return policy_origin(policy, "seccomp.profile");
    return policy_origin(policy, keys[lists[1]->count > 0]);
}

static int check_seccomp(Findings *findings, const Policy *policy, Error *err)
{
    const SeccompPolicy *seccomp = &policy->seccomp;
    AUTO_FREE char *profile = NULL;
    SeccompFilter filter = {0};

    if (seccomp->profile &&
        file_read(AT_FDCWD, seccomp->profile, SECCOMP_PROFILE_MAX_BYTES, &profile, NULL, err) < 0)
        return error_wrap(err, "%s", policy_origin(policy, "seccomp.profile"));
    if (seccomp_filter_make(seccomp, profile, &filter, err) < 0)
        return error_wrap(err, "%s", seccomp_origin(policy, err->message));
    add_warnings(findings, policy, &filter.warnings);
    seccomp_filter_clear(&filter);
    return 0;
}

static void visit_server(void *context, const Policy *policy, Problems *problems)
{
    Findings *findings = context;
    Error err;

    if (!findings->file && policy->config_file)
        findings->file = text_printable(policy->config_file);
    findings->server_count += policy->name != NULL;
    add_warnings(findings, policy, &policy->warnings);
    if (check_seccomp(findings, policy, &err) < 0)
        problems_add(problems, &err);
}

static int check_file(const char *path, Findings *findings, Error *err)
{
    AUTO_PROBLEMS Problems problems = {0};

    if (policy_check_file(path, visit_server, findings, &problems, err) < 0)
        return -1;
    for (size_t i = 0; i < findings->warnings.count; i++) {
        AUTO_FREE char *warning = text_printable(findings->warnings.items[i]);

        (void)fprintf(stderr, "mcpcage: warning: %s\n", warning);
    }
    for (size_t i = 0; i < problems.count; i++)
        error_print(&problems.items[i]);
    if (problems.count)
        return error_set(err, EINVAL, "found %s%zu problem%s",
                         problems_full(&problems) ? "at least " : "", problems.count,
                         problems.count == 1 ? "" : "s");
    printf("%s is valid: %zu server%s\n", findings->file, findings->server_count,
           findings->server_count == 1 ? "" : "s");
    return 0;
}

int command_check(int argc, char **argv)
{
    const char *path = NULL;
    const char *config_flag = NULL;
    const Flag flags[] = {{"--config", .value = &config_flag}, {0}};
    Findings findings = {0};
    Error err;

    if (!arguments_read(&(Syntax){.command = "check", .flags = flags, .operand = &path}, argc,
                        argv))
        return EXIT_USAGE;

    int status = exit_status_of(check_file(path ? path : config_flag, &findings, &err), &err);

    free(findings.file);
    strlist_clear(&findings.warnings);
    return status;
}
