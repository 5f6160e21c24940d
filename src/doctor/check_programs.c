/* Other people's programs. A package manager is only looked for: asked for its version, a shim may
 * download one. */
#include <fcntl.h>
#include <pwd.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "doctor/checkup.h"

enum {
    ENGINE_PATIENCE_MS = 20000
};

void check_package_managers(Checkup *checkup)
{
    static const struct {
        const char *program, *purpose;
        Need need;
    } managers[] = {
        {"npm", "npx", NEED_NPM},
        {"pnpm", "pnpm dlx", NEED_PNPM},
        {"uv", "uvx", NEED_UV},
    };

    for (size_t i = 0; i < ARRAY_LEN(managers); i++) {
        AUTO_FREE char *path = checkup_find_program(checkup, managers[i].program);
        Error err;

        if (path) {
            checkup_add(checkup, managers[i].program, STATUS_OK, NULL, "%s", path);
            continue;
        }
        remedy_install(&err, &checkup->platform, managers[i].need);
        checkup_add(checkup, managers[i].program, STATUS_GAP, &err,
                    "it is not on PATH; only servers that start with %s need it",
                    managers[i].purpose);
    }
}

/* Gives the first line of its output. */
static int ask(const Checkup *checkup, const char *program, const char *arguments, char **ret,
               Error *err)
{
    AUTO_STRLIST StrList argv = {0};
    AUTO_TRIAL Trial *trial = NULL;

    strlist_add(&argv, program);
    strlist_split(&argv, arguments, " ");
    if (scratch_start(checkup->scratch, &argv, &trial, err) < 0)
        return -1;
    trial_finish(trial, ENGINE_PATIENCE_MS);
    if (trial->status == 0 && (*ret = trial_next_line(trial)))
        return 0;

    AUTO_FREE char *complaint = trial_complaint(trial);

    return error_set(err, ECHILD, "%s", complaint);
}

static bool has_subordinate_ids(const struct passwd *account)
{
    AUTO_FREE char *by_name = xasprintf("%s:", account->pw_name);
    AUTO_FREE char *by_number = xasprintf("%u:", account->pw_uid);
    AUTO_FREE char *text = NULL;
    AUTO_STRLIST StrList lines = {0};
    Error ignored;

    if (file_read(AT_FDCWD, "/etc/subuid", 4 << 20, &text, NULL, &ignored) == 0)
        strlist_split(&lines, text, "\n");
    for (size_t i = 0; i < lines.count; i++)
        if (text_starts_with(lines.items[i], by_name) ||
            text_starts_with(lines.items[i], by_number))
            return true;
    return false;
}

/* Any question but this one would have Podman set up its storage. */
static int check_podman(const Checkup *checkup, const char *path, char **ret, Error *err)
{
    const struct passwd *account = checkup->platform.is_root ? NULL : getpwuid(geteuid());
    AUTO_FREE char *mapper = checkup_find_program(checkup, "newuidmap");

    if (!checkup->platform.is_root && !mapper) {
        error_fill(err, ENOENT, "it needs newuidmap to run without root");
        return remedy_install(err, &checkup->platform, NEED_PODMAN);
    }
    if (account && !has_subordinate_ids(account)) {
        error_fill(err, ENOENT, "/etc/subuid gives %s no range of ids", account->pw_name);
        return error_mend(err, "add one that no other user has, with usermod's --add-subuids and "
                               "--add-subgids");
    }
    return ask(checkup, path, "--version", ret, err);
}

static int check_docker(const Checkup *checkup, const char *path, char **ret, Error *err)
{
    AUTO_FREE char *version = NULL;

    if (ask(checkup, path, "version --format {{.Server.Version}}", &version, err) == 0) {
        *ret = xasprintf("its daemon answers, version %s", version);
        return 0;
    }
    return remedy_docker_daemon(err, &checkup->platform);
}

static void check_engine(Checkup *checkup, const char *name, const char *path,
                         int (*check)(const Checkup *, const char *, char **, Error *))
{
    AUTO_FREE char *summary = NULL;
    Error err;

    if (check(checkup, path, &summary, &err) < 0)
        checkup_add(checkup, name, STATUS_GAP, &err, "%s", err.message);
    else
        checkup_add(checkup, name, STATUS_OK, NULL, "%s", summary);
}

void check_engines(Checkup *checkup)
{
    AUTO_FREE char *podman = checkup_find_program(checkup, "podman");
    AUTO_FREE char *docker = checkup_find_program(checkup, "docker");
    Error err;

    if (!podman && !docker) {
        remedy_install(&err, &checkup->platform, NEED_PODMAN);
        checkup_add(checkup, "podman", STATUS_GAP, &err,
                    "neither it nor docker is on PATH; only --isolation container needs one");
    }
    if (podman && checkup->scratch)
        check_engine(checkup, "podman", podman, check_podman);
    if (docker && checkup->scratch)
        check_engine(checkup, "docker", docker, check_docker);
}
