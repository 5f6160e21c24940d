/* Manifests that meet the `restricted` Pod Security level. That rules out host paths, so a grant
 * becomes a claim that the user provides. No free text stands in `args` or in a variable's
 * `value`, where Kubernetes would expand $(NAME): the policy is a ConfigMap. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "export/egress.h"
#include "export/image.h"
#include "export/service.h"
#include "policy/reference.h"
#include "policy/yaml_text.h"

#define NAME_LABEL "app.kubernetes.io/name"
#define MANAGER_LABEL "app.kubernetes.io/managed-by"
#define CLIENT_LABEL "mcpcage-client"
#define PORT_NAME "http"

enum {
    REQUESTED_MILLICPUS = 50,
    REQUESTED_MEMORY = 64 * 1024 * 1024,
    LABEL_MAX = 63,
};

typedef struct {
    json_t *volumes, *mounts;
} Storage;

static json_t *quantity(uint64_t bytes)
{
    return bytes % (1 << 20) ? must_have(json_sprintf("%" PRIu64, bytes))
                             : must_have(json_sprintf("%" PRIu64 "Mi", bytes >> 20));
}

static json_t *selector_of(const Service *service)
{
    return yaml_pack("{ss ss}", NAME_LABEL, service->label, MANAGER_LABEL, "mcpcage");
}

static json_t *object(const Service *service, const char *api, const char *kind, const char *key,
                      json_t *content)
{
    return yaml_pack("{ss ss s{ss so} so}", "apiVersion", api, "kind", kind, "metadata", "name",
                     service->label, "labels", selector_of(service), key, content);
}

/* Another server is never a client, even in a namespace that has the label. */
static json_t *clients(void)
{
    AUTO_JSON json_t *marked = yaml_pack("{s{ss}}", "matchLabels", CLIENT_LABEL, "true");

    return yaml_pack("[{sO} {sO s{s[{ss ss s[s]}]}}]", "podSelector", marked, "namespaceSelector",
                     marked, "podSelector", "matchExpressions", "key", MANAGER_LABEL, "operator",
                     "NotIn", "values", "mcpcage");
}

static json_t *network_policy(Service *service)
{
    return object(service, "networking.k8s.io/v1", "NetworkPolicy", "spec",
                  yaml_pack("{s{so} s[ss] s[{s[{ss si}] so}] so}", "podSelector", "matchLabels",
                            selector_of(service), "policyTypes", "Ingress", "Egress", "ingress",
                            "ports", "protocol", "TCP", "port", IMAGE_PORT, "from", clients(),
                            "egress", egress_rules(service)));
}

static json_t *config_map(const Service *service)
{
    json_t *data = yaml_pack("{ss}", path_name(IMAGE_CONFIG), service->config);

    if (service->seccomp_profile)
        json_put(data, path_name(IMAGE_SECCOMP), json_text(service->seccomp_profile));
    return object(service, "v1", "ConfigMap", "data", data);
}

/* Its state outlives a pod, as it outlives a run: the tool pins are in it. */
static json_t *state_claim(const Service *service)
{
    return object(service, "v1", "PersistentVolumeClaim", "spec",
                  yaml_pack("{s[s] s{s{ss}}}", "accessModes", "ReadWriteOnce", "resources",
                            "requests", "storage", "1Gi"));
}

static void add_volume(Storage *storage, const char *name, const char *kind, json_t *source)
{
    json_push(storage->volumes, yaml_pack("{ss so}", "name", name, kind, source));
}

static void add_mount(Storage *storage, const char *name, const char *target, const char *part,
                      bool is_read_only)
{
    json_t *mount = yaml_pack("{ss so}", "name", name, "mountPath", yaml_string(target));

    if (*part)
        json_put(mount, "subPath", yaml_string(part));
    if (is_read_only)
        json_put(mount, "readOnly", json_true());
    json_push(storage->mounts, mount);
}

/* The outermost grant that holds this one, so that both show the same files. */
static const Binding *root_of(const Bindings *volumes, const Binding *volume)
{
    const Binding *root = volume;

    for (const Binding *other = volumes->items; other < volumes->items + volumes->count; other++)
        if (path_is_within(root->source, other->source) &&
            !reference_is_in(path_below(volume->source, other->source)) &&
            (other < root || !text_equal(other->source, root->source)))
            root = other;
    return root;
}

static bool is_written(const Bindings *volumes, const Binding *root)
{
    for (size_t i = 0; i < volumes->count; i++)
        if (volumes->items[i].kind == BINDING_WRITE && root_of(volumes, &volumes->items[i]) == root)
            return true;
    return false;
}

static void add_grants(Service *service, Storage *storage)
{
    const Bindings *volumes = &service->volumes;

    for (const Binding *volume = volumes->items; volume < volumes->items + volumes->count;
         volume++) {
        const Binding *root = root_of(volumes, volume);
        AUTO_FREE char *name = export_stem(root->source);

        add_mount(storage, name, volume->target, path_below(volume->source, root->source),
                  volume->kind != BINDING_WRITE);
        if (root != volume)
            continue;
        add_volume(storage, name, "persistentVolumeClaim",
                   yaml_pack("{ss sb}", "claimName", name, "readOnly", !is_written(volumes, root)));
        service_comment(service, "Provide the PersistentVolumeClaim %s, with the files of %s.",
                        name, root->source);
    }
}

/* Each file is mounted by itself, so that it is a plain file and not a link that Kubernetes swaps.
 */
static void add_files(const Service *service, Storage *storage)
{
    json_t *items = json_new_array();

    add_volume(storage, "policy", "configMap", yaml_pack("{ss}", "name", service->label));
    add_mount(storage, "policy", IMAGE_CONFIG, path_name(IMAGE_CONFIG), true);
    if (service->seccomp_profile)
        add_mount(storage, "policy", IMAGE_SECCOMP, path_name(IMAGE_SECCOMP), true);
    for (size_t i = 0; i < service->env_files.count; i++) {
        AUTO_FREE char *target = service_env_file(i);

        json_push(items, yaml_pack("{ss ss}", "key", path_name(target), "path", path_name(target)));
        add_mount(storage, "env-files", target, path_name(target), true);
    }
    if (service->env_files.count)
        add_volume(storage, "env-files", "secret",
                   yaml_pack("{ss si sO}", "secretName", service->label, "defaultMode", 0440,
                             "items", items));
    json_decref(items);
}

static Storage storage_of(Service *service)
{
    uint64_t tmp_size = service->policy->filesystem.tmp_size;
    Storage storage = {json_new_array(), json_new_array()};
    json_t *tmp = yaml_pack("{ss}", "medium", "Memory");

    if (tmp_size != UNLIMITED)
        json_put(tmp, "sizeLimit", quantity(tmp_size));
    add_volume(&storage, "tmp", "emptyDir", tmp);
    add_mount(&storage, "tmp", "/tmp", "", false);
    add_volume(&storage, "state", "persistentVolumeClaim",
               yaml_pack("{ss}", "claimName", service->label));
    add_mount(&storage, "state", IMAGE_STATE, "state", false);
    if (service_has_own_workspace(service))
        add_mount(&storage, "state", IMAGE_WORKSPACE, "workspace", false);
    add_files(service, &storage);
    add_grants(service, &storage);
    return storage;
}

static json_t *from_secret(const Service *service, const char *name, bool is_optional)
{
    json_t *key = yaml_pack("{ss ss}", "name", service->label, "key", name);

    if (is_optional)
        json_put(key, "optional", json_true());
    return yaml_pack("{ss s{so}}", "name", name, "valueFrom", "secretKeyRef", key);
}

static json_t *environment_of(const Service *service)
{
    json_t *list = yaml_pack("[{ss ss} o]", "name", "HOME", "value", service->home,
                             from_secret(service, IMAGE_TOKEN_VARIABLE, false));

    for (size_t i = 0; i < service->required.count; i++)
        json_push(list, from_secret(service, service->required.items[i], false));
    for (size_t i = 0; i < service->optional.count; i++)
        if (!strlist_has(&service->required, service->optional.items[i]))
            json_push(list, from_secret(service, service->optional.items[i], true));
    return list;
}

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* Without a request, Kubernetes would reserve the whole limit. */
static json_t *resources_of(const LimitsPolicy *policy)
{
    json_t *limits = json_new_object();

    if (policy->millicpus != UNLIMITED)
        json_put(limits, "cpu", json_sprintf("%" PRIu64 "m", policy->millicpus));
    if (policy->memory != UNLIMITED)
        json_put(limits, "memory", quantity(policy->memory));
    return yaml_pack(
        "{so s{so so}}", "limits", limits, "requests", "cpu",
        json_sprintf("%" PRIu64 "m", least(policy->millicpus, REQUESTED_MILLICPUS)), "memory",
        quantity(policy->memory_reservation ?: least(policy->memory, REQUESTED_MEMORY)));
}

/* The wait is long because a busy server can use up the time that the gateway needs to answer. */
static json_t *probe(int period, int failures)
{
    return yaml_pack("{s{ss ss} si si si}", "httpGet", "path", "/health", "port", PORT_NAME,
                     "periodSeconds", period, "timeoutSeconds", 5, "failureThreshold", failures);
}

static json_t *container_of(const Service *service, json_t *mounts)
{
    AUTO_FREE char *image = service_image(service);
    json_t *container = yaml_pack("{ss ss}", "name", "server", "image", image);

    if (!service->request->registry)
        json_put(container, "imagePullPolicy", json_text("Never"));
    json_put(container, "args",
             yaml_pack("[sssss]", "serve", "--config", IMAGE_CONFIG, "--listen", IMAGE_LISTEN));
    json_put(container, "ports",
             yaml_pack("[{ss si}]", "name", PORT_NAME, "containerPort", IMAGE_PORT));
    json_put(container, "env", environment_of(service));
    json_put(container, "resources", resources_of(&service->policy->limits));
    json_put(container, "startupProbe", probe(2, 30));
    json_put(container, "readinessProbe", probe(10, 3));
    json_put(container, "livenessProbe", probe(20, 3));
    json_put(container, "securityContext",
             yaml_pack("{sb sb s{s[s]}}", "allowPrivilegeEscalation", 0, "readOnlyRootFilesystem",
                       1, "capabilities", "drop", "ALL"));
    json_put(container, "volumeMounts", mounts);
    return container;
}

static json_t *pod_security(const Service *service)
{
    json_t *context = yaml_pack("{sb si si si ss s{ss}}", "runAsNonRoot", 1, "runAsUser",
                                (int)service->uid, "runAsGroup", (int)service->gid, "fsGroup",
                                (int)service->gid, "fsGroupChangePolicy", "OnRootMismatch",
                                "seccompProfile", "type", "RuntimeDefault");

    if (service->policy->bind_low_ports)
        json_put(
            context, "sysctls",
            yaml_pack("[{ss ss}]", "name", "net.ipv4.ip_unprivileged_port_start", "value", "0"));
    return context;
}

static void put_hostname(Service *service, json_t *pod)
{
    const char *name = service->policy->hostname;
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-");

    if (!name[length] && length <= LABEL_MAX && !text_ends_with(name, "-"))
        json_put(pod, "hostname", json_text(name));
    else
        service_report_gap(service, &(Gap){.key = "hostname",
                                           .why = "a pod's host name is one lower-case DNS label",
                                           .instead = "the pod keeps its own"});
}

static json_t *pod_of(Service *service)
{
    Storage storage = storage_of(service);
    /* Service links would tell it of every Service, in variables such as MCP_FILES_PORT. */
    json_t *pod = yaml_pack("{sb sb so}", "automountServiceAccountToken", 0, "enableServiceLinks",
                            0, "securityContext", pod_security(service));

    put_hostname(service, pod);
    json_put(pod, "containers", yaml_pack("[o]", container_of(service, storage.mounts)));
    json_put(pod, "volumes", storage.volumes);
    return pod;
}

/* One pod, since a session lives in the gateway that began it. The hash restarts it for a new
 * policy.
 */
static json_t *deployment(Service *service)
{
    const char *seccomp = service->seccomp_profile ?: "";
    uint64_t hash = text_hash(TEXT_HASH_START, service->config, strlen(service->config));
    json_t *template = yaml_pack(
        "{s{so s{so}} so}", "metadata", "labels", selector_of(service), "annotations",
        "mcpcage-policy", json_sprintf("%016" PRIx64, text_hash(hash, seccomp, strlen(seccomp))),
        "spec", pod_of(service));

    return object(service, "apps/v1", "Deployment", "spec",
                  yaml_pack("{si s{ss} s{so} so}", "replicas", 1, "strategy", "type", "Recreate",
                            "selector", "matchLabels", selector_of(service), "template", template));
}

static json_t *cluster_service(const Service *service)
{
    return object(service, "v1", "Service", "spec",
                  yaml_pack("{so s[{ss si ss}]}", "selector", selector_of(service), "ports", "name",
                            PORT_NAME, "port", IMAGE_PORT, "targetPort", PORT_NAME));
}

static void comment_on_secret(Service *service)
{
    AUTO_STRLIST StrList keys = {0};

    strlist_add(&keys, IMAGE_TOKEN_VARIABLE " (the token that clients must send)");
    for (size_t i = 0; i < service->required.count; i++)
        strlist_add(&keys, service->required.items[i]);
    for (size_t i = 0; i < service->optional.count; i++)
        if (!strlist_has(&service->required, service->optional.items[i]))
            strlist_addf(&keys, "%s (optional)", service->optional.items[i]);
    for (size_t i = 0; i < service->env_files.count; i++) {
        AUTO_FREE char *file = service_env_file(i);

        strlist_addf(&keys, "%s (the content of %s)", path_name(file), service->env_files.items[i]);
    }

    AUTO_FREE char *all = strlist_join(&keys, ", ");

    service_comment(service, "Provide the Secret %s, with %s.", service->label, all);
}

static bool write_service(Service *service, StrList *lines)
{
    comment_on_secret(service);

    /* The NetworkPolicy is first, so that no pod runs without it. */
    AUTO_JSON json_t *objects =
        yaml_pack("[ooooo]", network_policy(service), config_map(service), state_claim(service),
                  deployment(service), cluster_service(service));

    for (size_t i = 0; i < json_array_size(objects); i++) {
        AUTO_FREE char *text = yaml_text(json_array_get(objects, i));

        if (!text)
            return false;
        strlist_add(lines, "---");
        if (i == 0) {
            strlist_addf(lines, "# %s: http://%s:%d/mcp", service->policy->name, service->label,
                         IMAGE_PORT);
            service_write_comments(service, lines);
        }
        strlist_take(lines, xstrndup(text, strlen(text) - 1));
    }
    return true;
}

char *kubernetes_write(Services *services)
{
    AUTO_STRLIST StrList lines = {0};

    strlist_add(&lines,
                "# Made by `mcpcage export kubernetes`. Build each server's image from what");
    strlist_add(&lines, "# `mcpcage export dockerfile NAME` gives. Only pods with the label");
    strlist_add(&lines,
                "# " CLIENT_LABEL "=true, or in a namespace that has it, can reach a server.");
    for (size_t i = 0; i < services->count; i++)
        if (!write_service(&services->items[i], &lines))
            return NULL;
    strlist_add(&lines, "");
    return strlist_join(&lines, "\n");
}
