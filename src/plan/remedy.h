/* How to mend what a host lacks, in its own distribution's commands. The errors of `run` and the
 * report of `doctor` both come from here.
 *
 * Each function sets the error's mend and gives -1. A NULL `platform` is this host. */
#pragma once

#include "base/error.h"
#include "plan/platform.h"

#define APPARMOR_PROFILE_NAME "mcpcage-bwrap"

typedef enum {
    NEED_BUBBLEWRAP,
    NEED_FIREJAIL,
    NEED_FUSE,
    NEED_PODMAN,
    NEED_NPM,
    NEED_PNPM,
    NEED_UV,
    NEED_LIBSECCOMP,
    NEED_USER_BUS,
    NEED_COUNT
} Need;

int remedy_install(Error *err, const Platform *platform, Need need);

/* `symptom` is what the program said that could not make its namespaces. Where neither that nor the
 * host's settings point to them, the mend stays as it is. */
int remedy_namespaces(Error *err, const Platform *platform, const char *symptom);
int remedy_apparmor(Error *err, const Platform *platform);

/* `cause` is the errno of asking for Landlock's version, or 0 where that is too low.
 * `linux_version` is the first to have what is needed, such as "6.12". */
int remedy_landlock(Error *err, const Platform *platform, int cause, const char *linux_version);

int remedy_kernel(Error *err, const Platform *platform, const char *version);
int remedy_boot_flag(Error *err, const Platform *platform, const char *purpose, const char *flag);
/* The error's message is what the client said when its daemon did not answer. */
int remedy_docker_daemon(Error *err, const Platform *platform);

int remedy_delegation(Error *err, const Platform *platform);

/* A mend with a command for a shell. Root gets it without sudo. */
int remedy_run(Error *err, const Platform *platform, const char *advice, const char *format, ...)
    ERROR_FORMAT(4);

/* The command at the end of a mend, or NULL if it has none. */
const char *remedy_command(const char *mend);

/* `word` as a shell reads it. The caller frees it. */
char *remedy_quote(const char *word);
