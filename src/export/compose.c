/* A Compose file. Each server has a network of its own. Where that is internal, no port can be
 * published from it, so a forwarder stands on it and on the network `doors`. Each server has its
 * own forwarder: one for all would also lead from each server to the others. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "export/image.h"
#include "export/service.h"
#include "policy/reference.h"
#include "policy/yaml_text.h"

#define DOORS "doors"
#define POLICY_VARIABLE "MCPCAGE_POLICY"
#define SECCOMP_VARIABLE "MCPCAGE_SECCOMP"

enum {
    DOOR_USER = 65534,
    DOOR_PIDS = 512,
    DOOR_MEMORY = 256 * 1024 * 1024,
};

/* Compose expands variables in every value, and in no key. */
static json_t *text_value(const char *text)
{
    static const ReferenceStyle style = {"${", ":?}", "$", "$$"};
    AUTO_FREE char *spelt = reference_spell(text, &style);

    return yaml_string(spelt);
}

static json_t *size_value(uint64_t bytes)
{
    return bytes % (1 << 20) ? must_have(json_sprintf("%" PRIu64, bytes))
                             : must_have(json_sprintf("%" PRIu64 "m", bytes >> 20));
}

static json_t *hardened(const ExportRequest *request, const char *image, unsigned uid, unsigned gid)
{
    json_t *container = yaml_pack("{ss}", "image", image);

    if (!request->registry)
        json_put(container, "pull_policy", json_text("never"));
    json_put(container, "user", json_sprintf("%u:%u", uid, gid));
    json_put(container, "read_only", json_true());
    json_put(container, "cap_drop", yaml_pack("[s]", "ALL"));
    json_put(container, "security_opt", yaml_pack("[s]", "no-new-privileges:true"));
    json_put(container, "restart", json_text("unless-stopped"));
    return container;
}

static void put_limits(json_t *container, const LimitsPolicy *policy)
{
    json_t *limits = json_new_object();
    json_t *resources = yaml_pack("{so}", "limits", limits);

    if (policy->millicpus != UNLIMITED)
        json_put(limits, "cpus", json_sprintf("%.10g", (double)policy->millicpus / 1000));
    if (policy->memory != UNLIMITED) {
        json_put(limits, "memory", size_value(policy->memory));
        json_put(container, "memswap_limit",
                 policy->swap == UNLIMITED ? json_integer(-1)
                                           : size_value(policy->memory + policy->swap));
    }
    if (policy->pids != UNLIMITED)
        json_put(limits, "pids", json_integer((json_int_t)policy->pids));
    if (policy->memory_reservation)
        json_put(resources, "reservations",
                 yaml_pack("{so}", "memory", size_value(policy->memory_reservation)));
    json_put(container, "deploy", yaml_pack("{so}", "resources", resources));
}

/* Compose copies no file into a read-only container, so the policy comes in a variable. */
static void put_start(json_t *container, const Service *service)
{
    AUTO_FREE char *script = xasprintf(
        "printf %%s \"$" POLICY_VARIABLE "\" >" IMAGE_CONFIG " && %sexec mcpcage \"$@\"",
        service->seccomp_profile ? "printf %s \"$" SECCOMP_VARIABLE "\" >" IMAGE_SECCOMP " && "
                                 : "");

    json_put(container, "entrypoint", yaml_pack("[ssos]", "sh", "-c", text_value(script), "sh"));
    json_put(container, "command",
             yaml_pack("[sssss]", "serve", "--config", IMAGE_CONFIG, "--listen", IMAGE_LISTEN));
}

static json_t *environment_of(const Service *service)
{
    AUTO_FREE char *stem = service_variable_stem(service);
    json_t *environment = json_new_object();

    json_put(environment, IMAGE_TOKEN_VARIABLE,
             json_sprintf("${" IMAGE_TOKEN_VARIABLE "_%s:?the token that clients of %s must send}",
                          stem, service->policy->name));
    json_put(environment, "HOME", json_text(service->home));
    for (size_t i = 0; i < service->optional.count; i++)
        json_put(environment, service->optional.items[i], json_null());
    for (size_t i = 0; i < service->required.count; i++)
        json_put(
            environment, service->required.items[i],
            json_sprintf("${%s?%s needs it}", service->required.items[i], service->policy->name));
    json_put(environment, POLICY_VARIABLE, text_value(service->config));
    if (service->seccomp_profile)
        json_put(environment, SECCOMP_VARIABLE, text_value(service->seccomp_profile));
    return environment;
}

static json_t *tmpfs_of(const Service *service)
{
    uint64_t size = service->policy->filesystem.tmp_size;
    AUTO_JSON json_t *cap = size_value(size == UNLIMITED ? 0 : size); /* To tmpfs, 0 is no limit. */

    return yaml_pack("[oo]", json_sprintf("/tmp:size=%s,mode=1777,exec", json_string_value(cap)),
                     json_sprintf(IMAGE_CONFIG_FOLDER ":size=1m,mode=700,uid=%u", service->uid));
}

/* By default Compose would make a missing source, as a folder of root's. */
static json_t *bind_mount(const char *source, const char *target, bool is_read_only)
{
    return yaml_pack("{ss so so sb s{sb}}", "type", "bind", "source", text_value(source), "target",
                     text_value(target), "read_only", is_read_only, "bind", "create_host_path", 0);
}

static json_t *own_volume(json_t *file, const Service *service, const char *role,
                          const char *target)
{
    AUTO_FREE char *name = xasprintf("%s.%s", service->label, role);

    json_put(json_object_get(file, "volumes"), name, json_new_object());
    return must_have(json_sprintf("%s:%s", name, target));
}

static json_t *volumes_of(json_t *file, const Service *service)
{
    json_t *volumes = yaml_pack("[o]", own_volume(file, service, "state", IMAGE_STATE));

    if (service_has_own_workspace(service))
        json_push(volumes, own_volume(file, service, "workspace", IMAGE_WORKSPACE));
    for (size_t i = 0; i < service->volumes.count; i++) {
        const Binding *volume = &service->volumes.items[i];

        json_push(volumes,
                  bind_mount(volume->source, volume->target, volume->kind != BINDING_WRITE));
    }
    for (size_t i = 0; i < service->env_files.count; i++) {
        AUTO_FREE char *target = service_env_file(i);

        json_push(volumes, bind_mount(service->env_files.items[i], target, true));
    }
    return volumes;
}

static json_t *ports_of(const Service *service, size_t port)
{
    AUTO_FREE char *stem = service_variable_stem(service);

    return yaml_pack("[o]",
                     json_sprintf("127.0.0.1:${MCPCAGE_PORT_%s:-%zu}:%d", stem, port, IMAGE_PORT));
}

static void add_door(json_t *file, const Service *service, size_t port)
{
    static const LimitsPolicy limits = {
        .millicpus = 1000, .memory = DOOR_MEMORY, .pids = DOOR_PIDS};
    AUTO_FREE char *name = xasprintf("door-%s", service->stem);
    AUTO_FREE char *image = export_own_image(service->request);
    json_t *door = hardened(service->request, image, DOOR_USER, DOOR_USER);

    put_limits(door, &limits);
    json_put(door, "entrypoint",
             yaml_pack("[soo]", "socat",
                       json_sprintf("TCP-LISTEN:%d,fork,reuseaddr,nodelay,backlog=128", IMAGE_PORT),
                       json_sprintf("TCP:%s:%d,nodelay", service->label, IMAGE_PORT)));
    json_put(door, "networks", yaml_pack("[ss]", DOORS, service->label));
    json_put(door, "ports", ports_of(service, port));
    json_put(door, "depends_on", yaml_pack("[s]", service->label));
    json_put(json_object_get(file, "services"), name, door);
    json_put(json_object_get(file, "networks"), DOORS,
             yaml_pack("{s{ss}}", "driver_opts", "com.docker.network.bridge.enable_icc", "false"));
}

static void add_server(json_t *file, const Service *service, size_t port)
{
    const Policy *policy = service->policy;
    AUTO_FREE char *image = service_image(service);
    json_t *container = hardened(service->request, image, service->uid, service->gid);
    json_t *networks = json_object_get(file, "networks");

    put_limits(container, &policy->limits);
    json_put(container, "hostname", json_text(policy->hostname));
    if (policy->bind_low_ports)
        json_put(container, "sysctls", yaml_pack("{si}", "net.ipv4.ip_unprivileged_port_start", 0));
    json_put(container, "tmpfs", tmpfs_of(service));
    json_put(container, "volumes", volumes_of(file, service));
    json_put(container, "networks", yaml_pack("[s]", service->label));
    if (service_has_egress(service))
        json_put(container, "ports", ports_of(service, port));
    put_start(container, service);
    json_put(container, "environment", environment_of(service));
    json_put(json_object_get(file, "services"), service->label, container);
    if (service_has_egress(service)) {
        json_put(networks, service->label, json_new_object());
        return;
    }
    /* Without that option the host has an address on the network, and its services with it. */
    json_put(networks, service->label,
             yaml_pack("{sb s{ss}}", "internal", 1, "driver_opts",
                       "com.docker.network.bridge.inhibit_ipv4", "true"));
    add_door(file, service, port);
}

/* A server cannot move what is a mount point in its own container, but the folders above one. */
static bool can_replace(const Service *writer, const Binding *grant, const char *source)
{
    const char *rest = path_below(source, grant->source);

    if (grant->kind != BINDING_WRITE || !rest || !*rest)
        return false;

    AUTO_FREE char *place = path_join(grant->target, rest);

    for (size_t i = 0; !strchr(rest, '/') && i < writer->volumes.count; i++)
        if (text_equal(writer->volumes.items[i].target, place))
            return false;
    return true;
}

/* The engine looks a source up at each start, as root, and follows any link. */
static void check_source(const Services *all, Service *service, const char *key, const char *source)
{
    for (const Service *writer = all->items; writer < all->items + all->count; writer++) {
        for (size_t i = 0; i < writer->volumes.count; i++) {
            if (!can_replace(writer, &writer->volumes.items[i], source))
                continue;

            AUTO_FREE char *why = xasprintf(
                "%s may write %s, and Compose would follow a link that it put on the way to %s",
                writer->policy->name, writer->volumes.items[i].source, source);

            service_report_gap(
                service,
                &(Gap){.key = key,
                       .why = why,
                       .instead = "that server can have any path of the host mounted there"});
            return;
        }
    }
}

static void check_sources(const Services *all, Service *service)
{
    static const char *const keys[] = {[BINDING_READ] = "filesystem.read",
                                       [BINDING_WRITE] = "filesystem.write",
                                       [BINDING_SOCKET] = "filesystem.sockets"};

    for (size_t i = 0; i < service->volumes.count; i++)
        check_source(all, service, keys[service->volumes.items[i].kind],
                     service->volumes.items[i].source);
    for (size_t i = 0; i < service->env_files.count; i++)
        check_source(all, service, "envFile", service->env_files.items[i]);
}

char *compose_write(Services *services)
{
    AUTO_JSON json_t *file = yaml_pack("{s{} s{} s{}}", "services", "networks", "volumes");
    AUTO_STRLIST StrList lines = {0};

    strlist_add(&lines, "# Made by `mcpcage export compose`. Build each server's image from what");
    strlist_add(&lines,
                "# `mcpcage export dockerfile NAME` gives, then run `docker compose up -d`.");
    for (size_t i = 0; i < services->count; i++) {
        Service *service = &services->items[i];
        AUTO_FREE char *stem = service_variable_stem(service);

        check_sources(services, service);
        add_server(file, service, IMAGE_PORT + i);
        strlist_add(&lines, "#");
        strlist_addf(&lines, "# %s: http://127.0.0.1:%zu/mcp, with the token in %s_%s",
                     service->policy->name, IMAGE_PORT + i, IMAGE_TOKEN_VARIABLE, stem);
        service_write_comments(service, &lines);
    }

    char *body = yaml_text(file);

    if (!body)
        return NULL;
    strlist_take(&lines, body);
    return strlist_join(&lines, "\n");
}
