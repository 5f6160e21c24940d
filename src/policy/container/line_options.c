/* The options of `docker run` that mcpcage knows, and what each means for the policy. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "policy/container/line.h"
#include "policy/quantity.h"

static int read_entrypoint(Line *line, const char *value, Error *err)
{
    (void)err;
    level_add(&line->command, option_by_key("command"), value, line->origin);
    return 0;
}

static int read_name(Line *line, const char *value, Error *err)
{
    (void)err;
    free(line->extras->name);
    line->extras->name = xstrdup(value);
    return 0;
}

static int read_user(Line *line, const char *value, Error *err)
{
    (void)err;
    if (text_equal(value, "root") || text_equal(value, "root:root"))
        line_set(line, "user", "0:0");
    else if (!value[strspn(value, "0123456789:")])
        line_set(line, "user", value);
    else
        strlist_addf(line->warnings,
                     "%s has no effect: the image's own accounts are not used; give a number",
                     line->origin);
    return 0;
}

static int set_size(Line *line, const char *key, const char *value, uint64_t *ret, Error *err)
{
    char text[32];

    if (line_read_size(value, ret, err) < 0)
        return -1;
    /* To an engine, 0 says what leaving the option out says. */
    text_format(text, sizeof text, "%" PRIu64 "B", *ret);
    if (*ret)
        line_set(line, key, text);
    return 0;
}

static int read_memory(Line *line, const char *value, Error *err)
{
    return set_size(line, "limits.memory", value, &line->memory, err);
}

static int read_reservation(Line *line, const char *value, Error *err)
{
    return set_size(line, "limits.memoryReservation", value, &(uint64_t){0}, err);
}

static int read_shm_size(Line *line, const char *value, Error *err)
{
    return set_size(line, "filesystem.tmpSize", value, &(uint64_t){0}, err);
}

static int read_memory_swap(Line *line, const char *value, Error *err)
{
    if (!text_equal(value, "-1"))
        return line_read_size(value, &line->memory_and_swap, err);
    line->memory_and_swap = UNLIMITED;
    return 0;
}

static int read_pids(Line *line, const char *value, Error *err)
{
    (void)err;
    if (!text_equal(value, "0"))
        line_set(line, "limits.pids", text_equal(value, "-1") ? "unlimited" : value);
    return 0;
}

static int read_ulimit(Line *line, const char *value, Error *err)
{
    if (!text_starts_with(value, "nofile=")) {
        error_fill(err, ENOTSUP, "only nofile can be set");
        return error_mend(err, "leave it out, or use --pids-limit and --memory");
    }

    const char *hard = (strrchr(value, ':') ?: strchr(value, '=')) + 1;

    line_set(line, "limits.openFiles", text_equal(hard, "-1") ? "unlimited" : hard);
    return 0;
}

static int read_security(Line *line, const char *value, Error *err)
{
    static const char *const always[] = {
        "no-new-privileges", "no-new-privileges:true", "no-new-privileges=true",
        "label=disable",     "label:disable",          NULL,
    };

    if (text_is_one_of(value, always))
        return 0;
    if (text_starts_with(value, "seccomp=") && !text_equal(value, "seccomp=unconfined")) {
        line_set(line, "seccomp.profile", value + strlen("seccomp="));
        return 0;
    }
    error_fill(err, ENOTSUP, "'%.80s' cannot be used under mcpcage", value);
    return error_mend(err, "leave it out; --seccomp-allow CALL, before '--', allows single calls");
}

static void share(Line *line, Sharing what)
{
    free(line->extras->shares[what]);
    line->extras->shares[what] = xstrdup(line->origin);
}

static int read_privileged(Line *line, const char *value, Error *err)
{
    (void)value;
    (void)err;
    share(line, SHARE_DEVICES);
    return 0;
}

static int read_namespace(Line *line, Sharing what, const char *value, Error *err)
{
    if (text_equal(value, "host"))
        share(line, what);
    else if (!text_equal(value, "private") &&
             !(what == SHARE_USERS && text_equal(value, "keep-id")))
        return error_set(err, ENOTSUP, "'%.80s' is neither host nor private", value);
    return 0;
}

static int read_pid(Line *line, const char *value, Error *err)
{
    return read_namespace(line, SHARE_PROCESSES, value, err);
}

static int read_ipc(Line *line, const char *value, Error *err)
{
    return read_namespace(line, SHARE_IPC, value, err);
}

static int read_uts(Line *line, const char *value, Error *err)
{
    return read_namespace(line, SHARE_HOSTNAME, value, err);
}

static int read_userns(Line *line, const char *value, Error *err)
{
    return read_namespace(line, SHARE_USERS, value, err);
}

static int read_cgroupns(Line *line, const char *value, Error *err)
{
    return read_namespace(line, SHARE_CGROUPS, value, err);
}

static int read_network(Line *line, const char *value, Error *err)
{
    /* These ask for what a line without the option gets, so they do not open a closed network. */
    static const char *const usual[] = {"bridge",      "default", "private",
                                        "slirp4netns", "pasta",   NULL};

    if (!*value)
        return error_set(err, EINVAL, "the network's name is empty");
    if (text_equal(value, "none")) {
        line_set(line, "network.mode", "none");
    } else if (!text_is_one_of(value, usual)) {
        share(line, SHARE_NETWORK);
        free(line->extras->network);
        line->extras->network = xstrdup(value);
    }
    return 0;
}

static int read_add_host(Line *line, const char *value, Error *err)
{
    (void)err;
    strlist_addf(&line->extras->name_service, "--add-host=%s", value);
    return 0;
}

static int read_dns(Line *line, const char *value, Error *err)
{
    (void)err;
    strlist_addf(&line->extras->name_service, "--dns=%s", value);
    return 0;
}

/* [[ADDRESS:]OUTSIDE:]INSIDE[/tcp] */
static int read_publish(Line *line, const char *value, Error *err)
{
    AUTO_FREE char *text =
        xstrndup(value, strlen(value) - (text_ends_with(value, "/tcp") ? strlen("/tcp") : 0));
    char *parts[3] = {NULL, NULL, NULL}; /* From the right. */
    uint64_t inside = 0;
    uint64_t outside = 0;
    size_t count = 0;

    for (char *colon = NULL; count < 2 && (colon = strrchr(text, ':')); *colon = '\0')
        parts[count++] = colon + 1;
    parts[count] = text;

    const char *host_port = parts[1] && *parts[1] ? parts[1] : parts[0];

    if (integer_parse(parts[0], 1, UINT16_MAX, &inside, err) < 0 ||
        integer_parse(host_port, 1, UINT16_MAX, &outside, err) < 0)
        return error_mend(err, "publish single TCP ports, such as 8080:80");
    if (parts[2] && !text_equal(parts[2], "127.0.0.1"))
        strlist_addf(line->warnings, "%s: port %s is published on 127.0.0.1 only", line->origin,
                     host_port);
    line_set(line, "network.publish", host_port);
    if (inside != outside)
        *LIST_APPEND(&line->extras->ports) = (PortPair){(uint16_t)outside, (uint16_t)inside};
    return 0;
}

#define SWITCH .is_switch = true

const LineOption LINE_OPTIONS[] = {
    {"--env", 'e', .key = "env"},
    {"--env-file", .key = "envFile"},
    {"--workdir", 'w', .key = "cwd"},
    {"--hostname", 'h', .key = "hostname"},
    {"--pull", .key = "isolation.pull"},
    {"--platform", .key = "isolation.platform"},
    {"--cpus", .key = "limits.cpus"},
    {"--cap-add", .key = "capabilities"},
    {"--entrypoint", .read = read_entrypoint},
    {"--name", .read = read_name},
    {"--user", 'u', .read = read_user},
    {"--volume", 'v', .read = line_read_volume},
    {"--mount", .read = line_read_mount},
    {"--tmpfs", .read = line_read_tmpfs},
    {"--shm-size", .read = read_shm_size},
    {"--memory", 'm', .read = read_memory},
    {"--memory-reservation", .read = read_reservation},
    {"--memory-swap", .read = read_memory_swap},
    {"--pids-limit", .read = read_pids},
    {"--ulimit", .read = read_ulimit},
    {"--security-opt", .read = read_security},
    {"--network", .read = read_network},
    {"--net", .read = read_network},
    {"--publish", 'p', .read = read_publish},
    {"--add-host", .read = read_add_host},
    {"--dns", .read = read_dns},

    {"--privileged", SWITCH, .read = read_privileged},
    {"--pid", .read = read_pid},
    {"--ipc", .read = read_ipc},
    {"--uts", .read = read_uts},
    {"--userns", .read = read_userns},
    {"--cgroupns", .read = read_cgroupns},

    /* These ask for what always holds, or for a part of the engine that is not used. */
    {"--interactive", 'i', SWITCH},
    {"--tty", 't', SWITCH},
    {"--quiet", 'q', SWITCH},
    {"--rm", SWITCH},
    {"--init", SWITCH},
    {"--read-only", SWITCH},
    {"--sig-proxy", SWITCH},
    {"--no-healthcheck", SWITCH},
    {"--cap-drop", .key = NULL},
    {"--attach", 'a', .key = NULL},
    {"--label", 'l', .key = NULL},
    {"--expose", .key = NULL},
    {"--log-driver", .key = NULL},
    {"--log-opt", .key = NULL},
    {"--stop-timeout", .key = NULL},

    {"--detach", 'd', SWITCH, .refusal = "leave it out: the server speaks to its client by stdio"},
    {"--restart", .refusal = "leave it out: the container ends with its client"},
    {"--publish-all", 'P', SWITCH, .refusal = "name each port with -p"},
    {"--volumes-from", .refusal = "name each folder or volume with -v"},
    {"--device", .refusal = "leave it out: no device can be granted"},
    {"--gpus", .refusal = "leave it out: no device can be granted"},
    {"--group-add", .refusal = "leave it out, or choose the one group with --user UID:GID"},
    {0},
};
