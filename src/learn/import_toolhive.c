/* A permission profile of ToolHive: a container's mounts, and the rules of its egress proxy. */
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "learn/changes.h"
#include "learn/importer.h"
#include "learn/lesson.h"
#include "policy/quantity.h"

static const ForeignKey TOP_KEYS[] = {
    {.key = "name"},
    {.key = "read"},
    {.key = "write"},
    {.key = "network"},
    {"privileged", DIFFERS_NARROWER, "a server gets no capability and no device"},
    {0},
};

static const ForeignKey NETWORK_KEYS[] = {
    {.key = "mode"},
    {.key = "outbound"},
    {"inbound", DIFFERS_NARROWER, "nothing reaches the server; see network.publish and 'serve'"},
    {0},
};

static const ForeignKey OUTBOUND_KEYS[] = {
    {.key = "insecure_allow_all"},
    {.key = "allow_host"},
    {.key = "allow_port"},
    {.key = "allow_transport"},
    {0},
};

/* PATH, SOURCE:TARGET, or SCHEME://NAME:TARGET. */
static void read_mount(Importer *importer, const Node *mount, const char *key)
{
    const char *colon = strchr(mount->text, ':');
    AUTO_FREE char *source = xstrndup(mount->text, strcspn(mount->text, ":"));

    if (strstr(mount->text, "://")) {
        importer_note(importer, mount, DIFFERS_NARROWER,
                      "%s: left out, since it is no path; /workspace is kept between runs",
                      mount->text);
        return;
    }
    if (!*source ||
        (colon && (colon[1] != '/' || strchr(colon + 1, ':') || path_has_dot_dot(colon + 1)))) {
        importer_note(importer, mount, DIFFERS_NARROWER,
                      "%s: left out, since it is neither PATH nor PATH:/TARGET", mount->text);
        return;
    }

    AUTO_FREE char *path = importer_path(importer, mount, source);
    AUTO_FREE char *target = colon ? path_tidy(colon + 1) : NULL;

    importer_grant(importer, mount, key, path, target);
}

/* To the proxy, a leading dot means the domain and all below it. */
static bool read_host(Importer *importer, const Node *host)
{
    AUTO_FREE char *subdomains = xasprintf("*%s", host->text);

    if (host->text[0] == '.')
        return importer_host(importer, host, KEY_HOSTS, host->text + 1) &&
               importer_host(importer, host, KEY_HOSTS, subdomains);
    if (!strpbrk(host->text, "*:/"))
        return importer_host(importer, host, KEY_HOSTS, host->text);
    importer_note(importer, host, DIFFERS_NOTE,
                  "%s: left out, since ToolHive takes only a name or .name", host->text);
    return false;
}

static bool allows_tcp(Importer *importer, const Node *outbound)
{
    const Nodes transports = importer_list(importer, outbound, "allow_transport", NODE_TEXT);
    bool has_tcp = !transports.count;

    for (size_t i = 0; i < transports.count; i++) {
        if (strcasecmp(transports.items[i]->text, "tcp") == 0)
            has_tcp = true;
        else
            importer_note(importer, transports.items[i], DIFFERS_NARROWER,
                          "allow_transport %s: only TCP is carried", transports.items[i]->text);
    }
    return has_tcp;
}

static void read_ports(Importer *importer, const Nodes *ports)
{
    for (size_t i = 0; i < ports->count; i++) {
        uint64_t port = 0;
        Error ignored;

        if (integer_parse(ports->items[i]->text, 1, UINT16_MAX, &port, &ignored) < 0)
            importer_refuse(importer, ports->items[i], "allow_port", "numbers from 1 to 65535");
        changes_add(importer->changes, "network.allowedPorts", json_text(ports->items[i]->text));
    }
}

/* Returns whether any host is allowed. */
static bool read_outbound(Importer *importer, const Node *outbound)
{
    const Nodes hosts = importer_list(importer, outbound, "allow_host", NODE_TEXT);
    const Nodes ports = importer_list(importer, outbound, "allow_port", NODE_TEXT);
    bool allows_all = importer_switch(importer, outbound, "insecure_allow_all");
    bool has_hosts = false;

    if (!allows_all && !allows_tcp(importer, outbound))
        return false;
    /* The mode full would open the host's loopback, which a container does not have. */
    if (allows_all || (ports.count && !hosts.count))
        has_hosts = importer_host(importer, outbound, KEY_HOSTS, "*");
    for (size_t i = 0; !allows_all && i < hosts.count; i++)
        has_hosts |= read_host(importer, hosts.items[i]);
    if (!has_hosts)
        return false;
    if (allows_all || !ports.count)
        importer_note(importer, outbound, DIFFERS_NARROWER,
                      "only ports 80 and 443 are allowed, not all; see network.allowedPorts");
    else
        read_ports(importer, &ports);
    importer_note(importer, outbound, DIFFERS_NARROWER,
                  "no host may lead to a private address; see network.denyLocal");
    return true;
}

static void read_network(Importer *importer, const Node *network)
{
    const Node *outbound = importer_map(importer, network, "outbound");
    const Node *mode = importer_find(network, "mode");
    bool is_off = mode && mode->text && text_equal(mode->text, "none");

    importer_check_keys(importer, network, NETWORK_KEYS);
    importer_check_keys(importer, outbound, OUTBOUND_KEYS);
    if (mode && !is_off)
        importer_note(importer, mode, DIFFERS_NARROWER,
                      "mode: only the outbound rules count; network.mode: full is the host's");
    if (!outbound && !is_off)
        importer_note(importer, network, DIFFERS_NARROWER,
                      "there are no outbound rules, so the server gets no network");
    changes_set(importer->changes, "network.mode",
                !is_off && read_outbound(importer, outbound) ? "partial" : "none");
}

void import_toolhive(Importer *importer, const Node *root)
{
    static const char *const keys[][2] = {{"read", KEY_READ}, {"write", KEY_WRITE}};
    const Node *name = importer_find(root, "name");
    const Node *network = importer_map(importer, root, "network");
    bool is_profile = !root->children.count;

    for (const ForeignKey *known = TOP_KEYS + 1; known->key; known++)
        is_profile |= importer_find(root, known->key) != NULL;
    if ((!is_profile && !(name && root->children.count == 2)) ||
        importer_find(network, "allowedDomains"))
        importer_refuse(importer, root, "a permission profile of ToolHive",
                        "read, write and network.outbound");
    if (name && name->text)
        importer->name = xstrdup(name->text);
    importer_check_keys(importer, root, TOP_KEYS);
    for (size_t k = 0; k < ARRAY_LEN(keys); k++) {
        const Nodes mounts = importer_list(importer, root, keys[k][0], NODE_TEXT);

        for (size_t i = 0; i < mounts.count; i++)
            read_mount(importer, mounts.items[i], keys[k][1]);
    }
    read_network(importer, network);
    importer_note(importer, NULL, DIFFERS_NOTE,
                  "the server sees this host's programs, unless isolation.image names its image");
}
