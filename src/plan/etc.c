/* The parts of /etc that programs need: a few of the host's, and a few written for the sandbox. */
#include <fcntl.h>
#include <glob.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/init_protocol.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/planner.h"

enum {
    MAX_COPIED = 256 << 10,
    MAX_HOSTS_FILE = 1 << 20
};

/* Nothing here holds a secret. /etc/ssl and /etc/pki as a whole would: they keep private keys. */
static const char *const SHARED[] = {
    "/etc/alternatives",
    "/etc/ca-certificates/extracted",
    "/etc/crypto-policies/back-ends",
    "/etc/fonts/fonts.conf",
    "/etc/ld-musl-aarch64.path",
    "/etc/ld-musl-x86_64.path",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/os-release",
    "/etc/php",
    "/etc/pki/ca-trust/extracted",
    "/etc/pki/tls/cert.pem",
    "/etc/pki/tls/certs",
    "/etc/pki/tls/openssl.cnf",
    "/etc/services",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
    "/etc/ssl/certs",
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/ssl/openssl.cnf",
    "/etc/zoneinfo",
    "/var/lib/ca-certificates",
};

/* Distributions move Java's settings here, out of its installation. */
#define JAVA_SETTINGS "/etc/java*"

static void share(Planner *planner, const char *path, bool may_copy)
{
    AUTO_RESOLVED Resolved file = {0};
    Error ignored;

    if (access(path, F_OK) < 0 || resolve_path(planner->territory, path, &file, &ignored) < 0)
        return;
    if (!file.exists || file.escape || !(file.status.st_mode & S_IROTH))
        return;
    planner_show(planner, &file, ROLE_SYSTEM, "the system");

    Mount *mount = mounts_at(planner->mounts, file.real);

    if (may_copy && mount && mount->role == ROLE_SYSTEM && S_ISREG(file.status.st_mode) &&
        file.status.st_size <= MAX_COPIED && !mounts_holder(planner->mounts, file.real))
        mount->kind = MOUNT_COPY;
}

/* As shipped, the file that orders IPv4 and IPv6 addresses holds comments alone. */
static void share_address_order(Planner *planner)
{
    AUTO_FREE char *text = NULL;
    Error ignored;

    if (file_read(AT_FDCWD, "/etc/gai.conf", MAX_COPIED, &text, NULL, &ignored) < 0)
        return;
    for (const char *line = text; *(line += strspn(line, " \t\n")); line += strcspn(line, "\n")) {
        if (*line != '#') {
            share(planner, "/etc/gai.conf", true);
            return;
        }
    }
}

void planner_write_file(Planner *planner, const char *path, const char *text)
{
    AUTO_RESOLVED Resolved host = {0};
    const Mount *taken = mounts_at(planner->mounts, path);
    Error ignored;

    if (taken && taken->role == ROLE_GRANT)
        return;
    /* With the host's /etc in sight, this has to go over the file that is there, or its link's. */
    if (mounts_holder(planner->mounts, path)) {
        if (resolve_path(planner->territory, path, &host, &ignored) < 0 || !host.exists)
            return;
        mounts_add_way(planner->mounts, &host, ROLE_SYSTEM);
    }
    mounts_put(planner->mounts, &(Mount){.kind = MOUNT_TEXT,
                                         .role = ROLE_PRIVATE,
                                         .target = host.real ?: (char *)path,
                                         .source = (char *)text,
                                         .why = (char *)"written for the sandbox"});
}

static void write_accounts(Planner *planner)
{
    const char *name = planner->plan->user_name;
    const char *home = variables_find(&planner->plan->env, "HOME")->value;
    AUTO_FREE char *passwd =
        xasprintf("%s:x:%d:%d::%s:/bin/sh\n"
                  "nobody:x:65534:65534::/:/bin/false\n",
                  name, SANDBOX_ID, SANDBOX_ID, strpbrk(home, ":\n") ? "/" : home);
    AUTO_FREE char *group = xasprintf("%s:x:%d:\nnogroup:x:65534:\n", name, SANDBOX_ID);

    planner_write_file(planner, "/etc/passwd", passwd);
    planner_write_file(planner, "/etc/group", group);
}

static void write_hosts(Planner *planner)
{
    AUTO_FREE char *hosts = NULL;
    Error failure = {0};

    if (planner->policy->network.mode == NETWORK_FULL &&
        file_read(AT_FDCWD, "/etc/hosts", MAX_HOSTS_FILE, &hosts, NULL, &failure) < 0 &&
        failure.code == EFBIG) {
        share(planner, "/etc/hosts", false); /* A block list: too long to copy at each start. */
        return;
    }

    AUTO_FREE char *text =
        xasprintf("%s\n127.0.0.1 %s\n", hosts ?: "127.0.0.1 localhost\n::1 localhost",
                  planner->policy->hostname);

    planner_write_file(planner, "/etc/hosts", text);
}

static void write_name_service(Planner *planner)
{
    NetworkMode mode = planner->policy->network.mode;

    write_hosts(planner);
    /* The host's own list may name services that listen on its buses, which are out of reach. */
    planner_write_file(planner, "/etc/nsswitch.conf",
                       mode == NETWORK_NONE ? "passwd: files\ngroup: files\nhosts: files\n"
                                            : "passwd: files\ngroup: files\nhosts: files dns\n");
    if (mode == NETWORK_FULL) {
        share(planner, "/etc/resolv.conf", false); /* Bound, so that edits in place show. */
        share_address_order(planner);
    } else if (mode == NETWORK_PARTIAL) {
        planner_write_file(planner, "/etc/resolv.conf", "nameserver 127.0.0.53\n");
    }
}

/* Whether the command is Java, or a shell or shell script, as Java programs' launchers are. */
static bool may_start_java(const char *executable)
{
    AUTO_CLOSE int fd = open_regular(executable);
    char start[64] = "";

    if (text_equal(path_name(executable), "java") || text_ends_with(executable, "sh"))
        return true;
    if (fd < 0 || read(fd, start, sizeof start - 1) < 0)
        return true;
    start[strcspn(start, "\n")] = '\0';
    return text_starts_with(start, "#!") && strstr(start, "sh");
}

static void share_java_settings(Planner *planner)
{
    glob_t found = {0};

    if (!may_start_java(planner->plan->executable) || glob(JAVA_SETTINGS, 0, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++)
        share(planner, found.gl_pathv[i], true);
    globfree(&found);
}

int plan_etc(Planner *planner, Error *err)
{
    (void)err;
    for (size_t i = 0; i < ARRAY_LEN(SHARED); i++)
        share(planner, SHARED[i], true);
    share_java_settings(planner);
    write_accounts(planner);
    write_name_service(planner);
    return 0;
}
