/* Grants as volumes. The host that will have them is another one, so they are judged as text. */
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "export/image.h"
#include "export/service.h"
#include "plan/sensitive.h"
#include "policy/reference.h"

#define PLAIN_PATH_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-@/"

/* A volume may lie below these, but not on or above them. */
static const char *const NEEDED_FOLDERS[] = {
    "/bin",     "/etc",     "/lib",           "/lib64",        "/sbin", "/tmp",
    "/usr/bin", "/usr/lib", "/usr/local/bin", IMAGE_WORKSPACE, NULL,
};

/* Nor below these. */
static const char *const CLOSED_FOLDERS[] = {
    "/dev",
    "/proc",
    "/sys",
    "/usr/local/libexec/mcpcage",
    IMAGE_CONFIG_FOLDER,
    IMAGE_SECRETS,
    IMAGE_SERVER,
    IMAGE_STATE,
    NULL,
};

static const char *const SOCKET_FOLDERS[] = {
    "/run/containerd", "/run/crio", "/run/dbus", "/run/podman", "/run/systemd", "/run/user", NULL,
};

static const char *collision(const char *target)
{
    for (const char *const *folder = NEEDED_FOLDERS; *folder; folder++)
        if (path_is_within(*folder, target))
            return *folder;
    for (const char *const *folder = CLOSED_FOLDERS; *folder; folder++)
        if (path_is_within(*folder, target) || path_is_within(target, *folder))
            return *folder;
    return NULL;
}

static const char *danger_of(const Service *service, const Binding *volume)
{
    const char *source = volume->source;
    const char *run = path_is_within(source, "/var/run") ? source + strlen("/var") : source;

    if (volume->kind == BINDING_WRITE && path_is_within(service->policy->home, source))
        return "the server can write all of your home folder";
    for (const char *const *folder = SOCKET_FOLDERS; *folder; folder++)
        if (path_is_within(*folder, run) || path_is_within(run, *folder))
            return "through a socket there, a server can run anything on the host";
    if (sensitive_is_engine_socket(path_name(source)))
        return "through this socket, a server can run anything on the host";
    return NULL;
}

static int check_volume(Service *service, const Binding *volume, Error *err)
{
    if (reference_is_in(volume->target)) {
        error_fill(err, EINVAL, "%s holds a variable, and a container has fixed paths",
                   volume->target);
        return error_mend(err, "write {source: PATH, target: PATH}, with variables in the source");
    }

    const char *needed =
        text_equal(volume->target, IMAGE_WORKSPACE) && volume->kind == BINDING_WRITE
            ? NULL
            : collision(volume->target);
    const char *danger = danger_of(service, volume);

    if (danger && !service->policy->allow_unsafe) {
        error_fill(err, EPERM, "refusing the unsafe grant of %s: %s", volume->source, danger);
        return error_mend(err, "grant less, or add --allow-unsafe (allowUnsafe: true) if you trust "
                               "this server with the host");
    }
    if (needed) {
        error_fill(err, EINVAL, "a volume at %s would cover the container's own %s", volume->target,
                   needed);
        return error_mend(err, "give it another place, with {source: PATH, target: PATH}");
    }
    if (danger)
        service_comment(service, "UNSAFE grant of %s: %s.", volume->source, danger);
    return 0;
}

static Binding *volume_at(Bindings *volumes, const char *target)
{
    for (size_t i = 0; i < volumes->count; i++)
        if (text_equal(volumes->items[i].target, target))
            return &volumes->items[i];
    return NULL;
}

static void add_volume(Service *service, const char *key, const char *origin, Binding volume)
{
    Binding *same = volume_at(&service->volumes, volume.target);
    Error err;

    if (check_volume(service, &volume, &err) < 0) {
        service_refuse(service, key, origin, &err);
    } else if (same && !text_equal(same->source, volume.source)) {
        error_fill(&err, EEXIST, "both %s and %s would be at %s", same->source, volume.source,
                   volume.target);
        error_add_mend(&err, "give each a target of its own");
        service_refuse(service, key, origin, &err);
    } else {
        *(same ?: LIST_APPEND(&service->volumes)) = volume;
    }
}

static bool is_hidden(const Policy *policy, const char *path)
{
    for (size_t i = 0; i < policy->filesystem.hide.count; i++)
        if (path_is_within(path, policy->filesystem.hide.items[i].source))
            return true;
    return false;
}

static void add_grants(Service *service, const char *key, const PathRules *rules, BindingKind kind)
{
    for (size_t i = 0; i < rules->count; i++) {
        const PathRule *rule = &rules->items[i];
        AUTO_FREE char *why = xasprintf("a restricted pod cannot mount %s", rule->source);

        if (is_hidden(service->policy, rule->source))
            continue;
        if (kind == BINDING_SOCKET && service->request->target == EXPORT_KUBERNETES)
            service_report_gap(service, &(Gap){key, rule->origin, why, "the socket is not there"});
        else
            add_volume(service, key, rule->origin,
                       (Binding){kind, rule->source, rule->target ?: rule->source});
    }
}

static int compare_targets(const void *a, const void *b)
{
    return strcmp(((const Binding *)a)->target, ((const Binding *)b)->target);
}

/* Adds where `path` of the host shows in the container, unless it is a volume by itself. */
static void add_places(const Bindings *volumes, const char *path, StrList *places)
{
    for (size_t i = 0; i < volumes->count; i++) {
        const char *rest = path_below(path, volumes->items[i].source);
        AUTO_FREE char *place = rest && *rest ? path_join(volumes->items[i].target, rest) : NULL;

        if (place)
            strlist_add_once(places, place);
    }
}

static bool is_granted_by_name(const Bindings *volumes, const char *path)
{
    for (size_t i = 0; i < volumes->count; i++)
        if (path_is_within(volumes->items[i].source, path))
            return true;
    return false;
}

/* What `run` hides for its place on the host, which the mcpcage inside cannot know. */
static void add_known_places(const Service *service, StrList *places)
{
    const Policy *policy = service->policy;
    Sensitive known = {0};

    sensitive_add_known(policy->home, &known);
    for (size_t i = 0; i < known.credentials.count; i++) {
        const char *path = known.credentials.items[i];
        AUTO_STRLIST StrList found = {0};

        if (!is_granted_by_name(&service->volumes, path))
            add_places(&service->volumes, path, &found);
        /* In its usual place it is known inside too, and needs no warning if it is absent. */
        for (size_t k = 0; k < found.count; k++)
            if (!text_equal(found.items[k], path) || !text_equal(service->home, policy->home))
                strlist_add_once(places, found.items[k]);
    }
    sensitive_clear(&known);
    add_places(&service->volumes, policy->config_folder, places);
    add_places(&service->volumes, policy->default_store, places);
    add_places(&service->volumes, policy->store, places);
    if (policy->config_file)
        add_places(&service->volumes, policy->config_file, places);
}

/* The innermost volume decides. */
static bool is_writable(const Bindings *volumes, const char *place)
{
    for (size_t i = volumes->count; i-- > 0;)
        if (path_is_within(place, volumes->items[i].target))
            return volumes->items[i].kind == BINDING_WRITE;
    return false;
}

/* Whether a server could write `path` of the host where the mcpcage inside would not know it. */
static bool loses_its_guard(const Service *service, const char *path)
{
    AUTO_STRLIST StrList places = {0};

    if (!sensitive_is_runnable(path_name(path)) && !is_granted_by_name(&service->volumes, path))
        add_places(&service->volumes, path, &places);
    for (size_t i = 0; i < places.count; i++)
        if (is_writable(&service->volumes, places.items[i]) && !is_hidden(service->policy, path) &&
            !(text_equal(places.items[i], path) &&
              text_equal(service->home, service->policy->home)))
            return true;
    return false;
}

/* They may be absent here, and yet be on the host that runs the container. */
static void check_start_up_files(Service *service)
{
    AUTO_STRLIST StrList lost = {0};
    Sensitive known = {0};
    const StrList *lists[] = {&known.runnable, &known.absent};

    sensitive_add_known(service->policy->home, &known);
    for (size_t i = 0; i < ARRAY_LEN(lists); i++)
        for (size_t k = 0; k < lists[i]->count; k++)
            if (loses_its_guard(service, lists[i]->items[k]))
                strlist_add(&lost, lists[i]->items[k]);
    sensitive_clear(&known);
    if (!lost.count)
        return;
    strlist_sort(&lost);

    AUTO_FREE char *why =
        xasprintf("a grant holds start-up files such as %s, which are guarded only in their usual "
                  "place",
                  lost.items[0]);

    service_report_gap(service, &(Gap){.key = "filesystem.write",
                                       .why = why,
                                       .instead = "the server can have the host run its code"});
}

static void restate_hidden(Service *service)
{
    const PathRules *rules = &service->policy->filesystem.hide;
    AUTO_STRLIST StrList places = {0};
    AUTO_JSON json_t *list = json_new_array();
    bool sources_vary = false;
    Error err;

    for (size_t i = 0; i < service->volumes.count; i++)
        sources_vary |= reference_is_in(service->volumes.items[i].source);
    for (size_t i = 0; i < rules->count; i++) {
        const char *path = rules->items[i].source;
        AUTO_STRLIST StrList own = {0};

        add_places(&service->volumes, path, &own);
        for (size_t k = 0; k < own.count; k++)
            strlist_add_once(&places, own.items[k]);
        if (own.count ? !reference_is_in(own.items[0])
                      : !service->volumes.count || !(sources_vary || reference_is_in(path)))
            continue;
        error_fill(&err, EINVAL, "a variable decides whether and where %s is in a grant", path);
        error_add_mend(&err, "start it as the grant's source starts, and write the rest out");
        service_refuse(service, "filesystem.hide", rules->items[i].origin, &err);
    }
    add_known_places(service, &places);
    for (size_t i = 0; i < places.count; i++)
        json_push(list, inner_config_text(places.items[i]));
    if (places.count)
        inner_config_set(service, "filesystem.hide", json_incref(list));
}

static void restate_kind(Service *service, const char *key, BindingKind kind)
{
    AUTO_JSON json_t *list = json_new_array();

    /* The platform caps the container's /tmp, which the landlock back end cannot do for its own. */
    if (kind == BINDING_WRITE)
        json_push(list, json_text("/tmp"));
    for (size_t i = 0; i < service->volumes.count; i++) {
        const Binding *volume = &service->volumes.items[i];

        if (volume->kind == kind && !text_equal(volume->target, IMAGE_WORKSPACE))
            json_push(list, inner_config_text(volume->target));
    }
    if (json_array_size(list))
        inner_config_set(service, key, json_incref(list));
}

/* With the user's own HOME, a grant below it shows in the server's, where tools look for it. */
static const char *choose_home(const Service *service)
{
    const char *home = service->policy->home;

    for (size_t i = 0; i < service->volumes.count; i++)
        if (path_is_within(service->volumes.items[i].target, home) && !collision(home) &&
            !home[strspn(home, PLAIN_PATH_LETTERS)])
            return home;
    return IMAGE_HOME;
}

bool service_has_own_workspace(const Service *service)
{
    return !volume_at((Bindings *)&service->volumes, IMAGE_WORKSPACE);
}

void volumes_collect(Service *service)
{
    const FilesystemPolicy *files = &service->policy->filesystem;
    Bindings *volumes = &service->volumes;

    /* In this order, since writing beats reading. */
    add_grants(service, "filesystem.sockets", &files->sockets, BINDING_SOCKET);
    add_grants(service, "filesystem.read", &files->read, BINDING_READ);
    add_grants(service, "filesystem.write", &files->write, BINDING_WRITE);
    if (files->workspace)
        add_volume(service, "filesystem.workspace", NULL,
                   (Binding){BINDING_WRITE, files->workspace, IMAGE_WORKSPACE});
    if (volumes->count)
        qsort(volumes->items, volumes->count, sizeof(Binding), compare_targets);
    for (size_t i = 0; service->payload.script && i < volumes->count; i++)
        if (service->payload.kind != PAYLOAD_PROGRAM &&
            path_is_within(service->payload.script, volumes->items[i].target))
            service_comment(service, "The volume at %s covers the image's copy of the server.",
                            volumes->items[i].target);

    service->home = choose_home(service);
    inner_config_set(service, "filesystem.workspace", json_text(IMAGE_WORKSPACE));
    restate_kind(service, "filesystem.read", BINDING_READ);
    restate_kind(service, "filesystem.write", BINDING_WRITE);
    restate_kind(service, "filesystem.sockets", BINDING_SOCKET);
    restate_hidden(service);
    check_start_up_files(service);
}
