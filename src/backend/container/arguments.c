/* Whatever matters is said outright, since containers.conf and daemon.json can change any default.
 */
#include "backend/container/arguments.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/init_protocol.h"
#include "base/text.h"
#include "plan/container.h"
#include "plan/seccomp/oci.h"
#include "policy/load.h"

enum {
    FIRST_HIGH_PORT = 1024,
    USUAL_CPU_SHARES = 1024,
};

int arguments_choose_user(const Engine *engine, const Plan *plan, uid_t *ret_uid, gid_t *ret_gid,
                          Error *err)
{
    uid_t uid = 0;
    gid_t gid = 0;

    container_wanted_user(plan, &uid, &gid);

    bool is_host_user = uid == plan->host_uid && gid == plan->host_gid;
    /* In a rootless engine's own namespace, the caller is 0. Only Podman makes another for it. */
    bool can_map = engine->is_rootless && engine->is_podman && !container_shares(plan, SHARE_USERS);

    if (!can_map && !is_host_user && !(engine->is_rootless && uid == 0)) {
        error_fill(err, EPERM,
                   "with this %s, only root can run a server as %u:%u (%s), and this is %u:%u",
                   engine->name, uid, gid, policy_origin(plan->policy, "user"), plan->host_uid,
                   plan->host_gid);
        return error_mend(err, "leave out --user, and it runs as you; or use rootless Podman");
    }
    *ret_uid = engine->is_rootless && !can_map ? 0 : uid;
    *ret_gid = engine->is_rootless && (!can_map || uid == 0) ? 0 : gid;
    return 0;
}

/* Rootless Podman gives each container a network stack of its own anyway. */
bool arguments_need_network(const Engine *engine, const Plan *plan)
{
    return plan->policy->network.mode == NETWORK_FULL && container_has_own_network(plan) &&
           !(engine->is_podman && engine->is_rootless);
}

static void add_user(const Engine *engine, const Plan *plan, StrList *args)
{
    strlist_addf(args, "--user=%u:%u", plan->inside_uid, plan->inside_gid);
    if (!engine->is_podman || !engine->is_rootless || plan->inside_uid == 0)
        strlist_add(args, "--userns=host");
    else if (plan->inside_uid == plan->host_uid && plan->inside_gid == plan->host_gid)
        strlist_add(args, "--userns=keep-id");
    else
        strlist_addf(args, "--userns=keep-id:uid=%u,gid=%u", plan->inside_uid, plan->inside_gid);
}

static void add_namespaces(const Engine *engine, const Plan *plan, StrList *args)
{
    static const struct {
        const char *option;
        Sharing what;
        bool docker_has_private;
    } kinds[] = {
        {"--pid", SHARE_PROCESSES, false},
        {"--ipc", SHARE_IPC, true},
        {"--uts", SHARE_HOSTNAME, false},
        {"--cgroupns", SHARE_CGROUPS, true},
    };

    for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
        if (container_shares(plan, kinds[i].what))
            strlist_addf(args, "%s=host", kinds[i].option);
        else if (engine->is_podman || kinds[i].docker_has_private)
            strlist_addf(args, "%s=private", kinds[i].option);
    }
    if (!container_shares(plan, SHARE_HOSTNAME) &&
        !text_starts_with(plan->policy->isolation.line.network ?: "", "container:"))
        strlist_addf(args, "--hostname=%s", plan->policy->hostname);
    if (container_shares(plan, SHARE_DEVICES))
        strlist_add(args, "--privileged");
}

static uint16_t port_inside(const LineExtras *line, uint16_t outside)
{
    for (size_t i = 0; i < line->ports.count; i++)
        if (line->ports.items[i].outside == outside)
            return line->ports.items[i].inside;
    return outside;
}

static void add_network(const Engine *engine, const Plan *plan, const Berth *berth, StrList *args)
{
    const NetworkPolicy *network = &plan->policy->network;
    const LineExtras *line = &plan->policy->isolation.line;
    const char *name = network->mode != NETWORK_FULL          ? "none"
                       : arguments_need_network(engine, plan) ? berth->name
                                                              : line->network ?: "private";

    strlist_addf(args, "--network=%s", name);
    if (container_has_own_network(plan))
        strlist_addf(args, "--sysctl=net.ipv4.ip_unprivileged_port_start=%d",
                     plan->policy->bind_low_ports ? 0 : FIRST_HIGH_PORT);
    /* In the other modes, the broker publishes. */
    for (size_t i = 0; network->mode == NETWORK_FULL && i < network->publish.count; i++)
        strlist_addf(args, "--publish=127.0.0.1:%u:%u", network->publish.items[i],
                     port_inside(line, network->publish.items[i]));
    for (size_t i = 0; i < line->name_service.count; i++)
        strlist_add(args, line->name_service.items[i]);
}

static void add_memory(const Engine *engine, const LimitsPolicy *limits, StrList *args)
{
    if (limits->memory_reservation)
        strlist_addf(args, "--memory-reservation=%" PRIu64, limits->memory_reservation);
    if (limits->memory == UNLIMITED)
        return;
    strlist_addf(args, "--memory=%" PRIu64, limits->memory);
    if (engine->limits_swap && limits->swap == UNLIMITED)
        strlist_add(args, "--memory-swap=-1");
    else if (engine->limits_swap)
        strlist_addf(args, "--memory-swap=%" PRIu64, limits->memory + limits->swap);
}

/* The limiter looks at what came of these, and has the watchdog hold the rest. */
static void add_limits(const Engine *engine, const LimitsPolicy *limits, StrList *args)
{
    bool by_kernel = limits->enforcement != ENFORCEMENT_WATCHDOG;
    uint64_t millicpus = MIN(limits->millicpus, MAX(engine->cpu_count, 1) * 1000);
    unsigned shares = USUAL_CPU_SHARES;

    /* Init is one more, and Podman has a limit by default. */
    if (engine->limits_pids)
        strlist_addf(args, "--pids-limit=%" PRId64,
                     by_kernel && limits->pids != UNLIMITED ? (int64_t)limits->pids + 1 : -1);
    if (by_kernel && engine->limits_memory)
        add_memory(engine, limits, args);
    if (!by_kernel || !engine->limits_cpus)
        return;
    if (limits->millicpus != UNLIMITED)
        strlist_addf(args, "--cpus=%" PRIu64 ".%03" PRIu64, millicpus / 1000, millicpus % 1000);
    for (int step = 0; step < limits->nice; step++)
        shares = shares * 4 / 5;
    if (limits->nice)
        strlist_addf(args, "--cpu-shares=%u", shares);
}

/* Init loads the policy's exact filter on the server. The engine's is for init and the runtime too,
 * so it is the built-in one, widened as far as the policy is. */
static int add_seccomp(const Plan *plan, const Berth *berth, StrList *args, Error *err)
{
    const SeccompPolicy outer = {.allow = plan->seccomp.widened};
    AUTO_JSON json_t *profile = NULL;
    AUTO_FREE char *path = NULL;

    if (seccomp_oci_profile(&outer, NULL, &profile, err) < 0)
        return -1;

    AUTO_FREE char *text = json_line(profile);

    if (berth_write(berth, "seccomp.json", text, 0600, &path, err) < 0)
        return -1;
    strlist_addf(args, "--security-opt=seccomp=%s", path);
    return 0;
}

/* The value of --mount is a record of CSV. */
static char *quoted_field(const char *key, const char *value)
{
    AUTO_FREE char *doubled = xcalloc(2 * strlen(value) + 1, 1);

    for (char *out = doubled; *value; value++) {
        *out++ = *value;
        if (*value == '"')
            *out++ = '"';
    }
    return xasprintf("\"%s=%s\"", key, doubled);
}

void arguments_add_mount(const Mount *mount, const char *more, StrList *args)
{
    AUTO_FREE char *source = quoted_field("source", mount->source);
    AUTO_FREE char *target = quoted_field("target", mount->target);

    strlist_addf(args, "--mount=type=%s,%s,%s%s%s", mount->kind == MOUNT_VOLUME ? "volume" : "bind",
                 source, target, mount->writable ? "" : ",readonly", more);
}

/* Only --tmpfs can allow programs to run there, as they can under the other back ends. */
static int add_tmpfs(const Engine *engine, const Plan *plan, const Mount *mount, StrList *args,
                     Error *err)
{
    /* Podman would copy in what the mount covers, and runc may keep that folder's mode. */
    AUTO_FREE char *own = engine->is_podman
                              ? xstrdup("notmpcopyup")
                              : xasprintf("uid=%u,gid=%u", plan->inside_uid, plan->inside_gid);

    if (strpbrk(mount->target, ":,"))
        return error_set(err, EINVAL, "no engine can mount a tmpfs at %s", mount->target);
    strlist_addf(args, "--tmpfs=%s:%s,exec,nosuid,nodev,mode=1777,size=%" PRIu64 ",%s",
                 mount->target, mount->writable ? "rw" : "ro",
                 mount->size == UNLIMITED ? 0 : mount->size, own);
    return 0;
}

static int add_mounts(const Engine *engine, const Plan *plan, const StrList *own_volumes,
                      StrList *args, Error *err)
{
    for (size_t i = 0; i < plan->mounts.count; i++) {
        const Mount *mount = &plan->mounts.items[i];
        bool is_own = mount->kind == MOUNT_VOLUME && strlist_has(own_volumes, mount->source);

        if (mount->kind == MOUNT_TMPFS && add_tmpfs(engine, plan, mount, args, err) < 0)
            return -1;
        /* Docker would fill an empty volume again, and give it back to root. */
        if (mount->kind == MOUNT_BIND || mount->kind == MOUNT_VOLUME)
            arguments_add_mount(mount, is_own ? ",volume-nocopy" : "", args);
    }
    return 0;
}

int arguments_for_run(const Engine *engine, const Fit *fit, const Image *image, const Berth *berth,
                      const StrList *own_volumes, StrList *args, Error *err)
{
    const Plan *fitted = &fit->plan;
    const Policy *policy = fitted->policy;

    if (engine->is_podman)
        strlist_add(args, "--default-mounts-file=/dev/null");
    /* A health check would run outside init's walls. SELinux would need each grant relabelled. */
    words_add(args, WORDS("run", "--rm", "--pull=never", "--sig-proxy=false", "--log-driver=none",
                          "--init=false", "--no-healthcheck", "--read-only", "--cap-drop=ALL",
                          "--security-opt=no-new-privileges", "--security-opt=label=disable",
                          "--workdir=/"));
    strlist_addf(args, "--entrypoint=%s", fit->init);
    if (engine->is_podman)
        words_add(args, WORDS("--read-only-tmpfs=false", "--image-volume=ignore", "--passwd=false",
                              "--env-host=false", "--http-proxy=false", "--systemd=false",
                              "--sdnotify=ignore", "--tz="));
    strlist_addf(args, "--name=%s", berth->name);
    strlist_addf(args, "--label=mcpcage.server=%s", policy->name);
    if (policy->isolation.platform)
        strlist_addf(args, "--platform=%s", policy->isolation.platform);
    add_user(engine, fitted, args);
    add_namespaces(engine, fitted, args);
    add_network(engine, fitted, berth, args);
    add_limits(engine, &policy->limits, args);
    if (add_seccomp(fitted, berth, args, err) < 0 ||
        add_mounts(engine, fitted, own_volumes, args, err) < 0)
        return -1;
    strlist_add(args, image->id);
    strlist_addf(args, INIT_CONNECT "%s", fit->socket);
    return 0;
}
