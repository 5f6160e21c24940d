/* Grants that undo the sandbox: refused without allowUnsafe, and reported with it. */
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/planner.h"
#include "plan/sensitive.h"

/* These count even while absent, since the service may start later. */
static const char *const SYSTEM_SOCKETS[] = {
    "/run/containerd/containerd.sock",
    "/run/crio/crio.sock",
    "/run/dbus/system_bus_socket",
    "/run/docker.sock",
    "/run/k3s/containerd/containerd.sock",
    "/run/libvirt/libvirt-sock",
    "/run/podman/podman.sock",
    "/run/systemd/private",
};

static const char *const SESSION_SOCKETS[] = {
    "bus",
    "docker.sock",
    "podman/podman.sock",
    "systemd/private",
};

static const char *const OCCASIONAL_SOCKETS[] = {
    "/var/lib/incus/unix.socket",
    "/var/lib/lxd/unix.socket",
    "/var/snap/lxd/common/lxd/unix.socket",
};

int planner_judge_unsafe(Planner *planner, const char *grant, const char *origin,
                         const char *danger, Error *err)
{
    if (planner->policy->allow_unsafe) {
        plan_remark(planner->plan, REMARK_UNSAFE, "unsafe grant of %s (%s): %s", grant, origin,
                    danger);
        return 0;
    }
    error_set(err, EPERM, "refusing the unsafe grant of %s (%s): %s", grant, origin, danger);
    return error_mend(err,
                      "grant less, or add --allow-unsafe (allowUnsafe: true) if you trust this "
                      "server with your account");
}

static int judge_socket(Planner *planner, const char *socket, bool even_if_absent, Error *err)
{
    AUTO_RESOLVED Resolved path = {0};
    Error ignored;

    if (socket[0] != '/' || resolve_path(planner->territory, socket, &path, &ignored) < 0 ||
        !(path.exists || even_if_absent))
        return 0;

    Mount *mount = (Mount *)mounts_showing(planner->mounts, path.real);

    if (!mount)
        return 0;

    AUTO_FREE char *danger =
        xasprintf("through %s, a server can run anything on the host", path.real);

    mount->opens_sockets = true;
    return planner_judge_unsafe(planner, mount->source, mount->why, danger, err);
}

/* Adds the socket's path from an address such as unix:///a/b or unix:path=/a/b,guid=1. */
static void add_address(StrList *sockets, const char *variable, const char *prefix)
{
    const char *start = strstr(getenv(variable) ?: "", prefix);

    if (start) {
        start += strlen(prefix);
        strlist_take(sockets, xstrndup(start, strcspn(start, ",;")));
    }
}

static void add_session(StrList *sockets, const char *folder)
{
    for (size_t i = 0; i < ARRAY_LEN(SESSION_SOCKETS); i++)
        strlist_take(sockets, path_join(folder, SESSION_SOCKETS[i]));
}

static int judge_sockets(Planner *planner, Error *err)
{
    AUTO_STRLIST StrList expected = {0};
    AUTO_FREE char *session = xasprintf("/run/user/%u", planner->plan->host_uid);
    const char *named_session = getenv("XDG_RUNTIME_DIR");
    StrList *seen = &planner->sockets;

    for (size_t i = 0; i < ARRAY_LEN(SYSTEM_SOCKETS); i++)
        strlist_add(&expected, SYSTEM_SOCKETS[i]);
    add_session(&expected, session);
    add_address(&expected, "DOCKER_HOST", "unix://");
    add_address(&expected, "CONTAINER_HOST", "unix://");
    add_address(&expected, "DBUS_SESSION_BUS_ADDRESS", "path=");

    if (named_session)
        add_session(seen, named_session);
    for (size_t i = 0; i < ARRAY_LEN(OCCASIONAL_SOCKETS); i++)
        strlist_add(seen, OCCASIONAL_SOCKETS[i]);
    for (size_t i = 0; i < planner->granted.count; i++)
        if (sensitive_is_engine_socket(path_name(planner->granted.items[i])))
            strlist_add(seen, planner->granted.items[i]);

    for (size_t i = 0; i < seen->count; i++)
        if (judge_socket(planner, seen->items[i], false, err) < 0)
            return -1;
    for (size_t i = 0; i < expected.count; i++)
        if (judge_socket(planner, expected.items[i], true, err) < 0)
            return -1;
    return 0;
}

int plan_unsafe(Planner *planner, Error *err)
{
    const StrList *writable = &planner->territory->writable;

    for (size_t i = 0; i < writable->count; i++) {
        const char *folder = writable->items[i];
        const char *danger = text_equal(folder, "/")
                                 ? "the server can write anywhere"
                                 : "the server can write all of your home folder";

        if (path_is_within(planner->home, folder) &&
            planner_judge_unsafe(planner, folder, "writable", danger, err) < 0)
            return -1;
    }
    return planner->granted.count || planner->searched.count ? judge_sockets(planner, err) : 0;
}
