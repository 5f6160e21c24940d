#include "limits/cgroup/scope.h"

#include <dlfcn.h>
#include <sys/stat.h>
#include <systemd/sd-bus.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "limits/cgroup/folder.h"
#include "limits/cgroup/hierarchy.h"

#define SERVICE "org.freedesktop.systemd1"
#define OBJECT "/org/freedesktop/systemd1"
#define MANAGER "org.freedesktop.systemd1.Manager"

enum {
    PATIENCE_US = 5 * 1000 * 1000
};

#define BUS_FUNCTIONS(X)  \
    X(new)                \
    X(set_address)        \
    X(set_bus_client)     \
    X(start)              \
    X(match_signal_async) \
    X(call_method_async)  \
    X(process)            \
    X(wait)               \
    X(message_get_error)  \
    X(message_read)       \
    X(close)              \
    X(unref)

/* Linking libsystemd, and the six libraries behind it, would slow every start on every host. */
#define DECLARE(name) __typeof__(sd_bus_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
typedef struct {
    BUS_FUNCTIONS(DECLARE)
} BusLibrary;

typedef struct {
    BusLibrary sd;
    const char *unit;
    enum {
        JOB_WAITING,
        JOB_DONE,
        JOB_FAILED
    } state;
    Error *err;
} Job;

static bool load_library(BusLibrary *sd)
{
    void *library = dlopen("libsystemd.so.0", RTLD_NOW | RTLD_LOCAL);
    bool complete = library != NULL;

#define LOAD(name) complete = complete && (sd->name = dlsym(library, "sd_bus_" #name));
    BUS_FUNCTIONS(LOAD)
    return complete;
}

static bool is_socket(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISSOCK(status.st_mode) && access(path, W_OK) == 0;
}

/* The bus, or without one the manager's own socket. These are found by uid, since clients strip
 * the environment, and since a session bus of the environment's need not have systemd on it. */
static char *find_socket(bool *ret_is_bus)
{
    uid_t uid = geteuid();
    AUTO_FREE char *runtime = uid ? xasprintf("/run/user/%u", uid) : xstrdup("/run");
    AUTO_FREE char *bus = path_join(runtime, uid ? "bus" : "dbus/system_bus_socket");
    AUTO_FREE char *direct = path_join(runtime, "systemd/private");

    if (access("/run/systemd/system", F_OK) < 0)
        return NULL;
    *ret_is_bus = is_socket(bus);
    if (*ret_is_bus)
        return TAKE_PTR(bus);
    return is_socket(direct) ? TAKE_PTR(direct) : NULL;
}

bool scope_is_possible(void)
{
    bool is_bus = false;
    AUTO_FREE char *socket = find_socket(&is_bus);
    BusLibrary sd;

    return socket && load_library(&sd);
}

char *scope_manager_cgroup(const char *v2_mount)
{
    uid_t uid = geteuid();

    if (uid == 0)
        return xstrdup(v2_mount);
    return xasprintf("%s/user.slice/user-%u.slice/user@%u.service", v2_mount, uid, uid);
}

static int on_reply(sd_bus_message *reply, void *context, sd_bus_error *unused)
{
    Job *job = context;
    const sd_bus_error *refusal = job->sd.message_get_error(reply);

    (void)unused;
    if (refusal) {
        error_fill(job->err, EIO, "%s", refusal->message ? refusal->message : refusal->name);
        job->state = JOB_FAILED;
    }
    return 0;
}

static int on_job_removed(sd_bus_message *signal, void *context, sd_bus_error *unused)
{
    Job *job = context;
    const char *unit = NULL;
    const char *result = NULL;

    (void)unused;
    if (job->sd.message_read(signal, "uoss", NULL, NULL, &unit, &result) <= 0 ||
        !text_equal(unit, job->unit))
        return 0;
    job->state = text_equal(result, "done") ? JOB_DONE : JOB_FAILED;
    if (job->state == JOB_FAILED)
        error_fill(job->err, EIO, "its job ended as '%s'", result);
    return 0;
}

/* Queues everything without waiting: the library's blocking calls can take 90 s. Returns -errno. */
static int ask(Job *job, sd_bus *bus, const char *socket, bool is_bus, const char *name)
{
    const BusLibrary *sd = &job->sd;
    AUTO_FREE char *address = xasprintf("unix:path=%s", socket);
    AUTO_FREE char *description = xasprintf("MCP server %s", name);
    int result = sd->set_address(bus, address);

    if (result >= 0)
        result = sd->set_bus_client(bus, is_bus);
    if (result >= 0)
        result = sd->start(bus);
    if (result >= 0)
        result = sd->match_signal_async(bus, NULL, is_bus ? SERVICE : NULL, OBJECT, MANAGER,
                                        "JobRemoved", on_job_removed, on_reply, job);
    if (result < 0)
        return result;
    /* Pid 0 is the sender. Our own number would be a stranger's in another pid namespace. */
    /* clang-format off */
    return sd->call_method_async(bus, NULL, SERVICE, OBJECT, MANAGER, "StartTransientUnit",
                                 on_reply, job, "ssa(sv)a(sa(sv))", job->unit, "fail", 5,
                                 "Description", "s", description,
                                 "PIDs", "au", 1, 0,
                                 "Delegate", "b", 1,
                                 "TasksMax", "t", UINT64_MAX,
                                 "CollectMode", "s", "inactive-or-failed",
                                 0);
    /* clang-format on */
}

static int await_job(Job *job, sd_bus *bus)
{
    uint64_t deadline = clock_now_us() + PATIENCE_US;

    while (job->state == JOB_WAITING) {
        uint64_t left = amount_less(deadline, clock_now_us());
        int result = left ? job->sd.process(bus, NULL) : -ETIMEDOUT;

        if (result == 0)
            result = job->sd.wait(bus, left);
        if (result < 0 && result != -EINTR)
            return result;
    }
    return 0;
}

static int start_unit(const char *unit, const char *name, Error *err)
{
    bool is_bus = false;
    AUTO_FREE char *socket = find_socket(&is_bus);
    Job job = {.unit = unit, .err = err};
    sd_bus *bus = NULL;

    if (!socket || !load_library(&job.sd))
        return error_set(err, ENOENT, "its socket or libsystemd is missing");

    int result = job.sd.new(&bus);

    if (result >= 0) {
        result = ask(&job, bus, socket, is_bus, name);
        if (result >= 0)
            result = await_job(&job, bus);
        job.sd.close(bus);
        job.sd.unref(bus);
    }
    if (result < 0)
        return error_set(err, -result, "%s: %s", socket, strerror(-result));
    return job.state == JOB_DONE ? 0 : -1;
}

int scope_join(const char *name, char **ret_folder, Error *err)
{
    AUTO_FREE char *stem = cgroup_unique_name(name);
    AUTO_FREE char *unit = xasprintf("%s.scope", stem);
    AUTO_OWN_CGROUPS OwnCgroups own = {0};

    if (start_unit(unit, name, err) < 0)
        return error_wrap(err, "systemd made no scope");
    own_cgroups_find(&own);
    if (!own.v2 || !text_equal(path_name(own.v2), unit))
        return error_set(err, ESRCH, "systemd made the scope %s, but did not move us there", unit);
    *ret_folder = TAKE_PTR(own.v2);
    return 0;
}
