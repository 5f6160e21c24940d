/* The settings of Anthropic's sandbox runtime, as it reads them on Linux. There, everything can be
 * read but denyRead, which allowRead beats; nothing can be written but allowWrite, which denyWrite
 * beats. Here, nothing is in sight but the grants, and hiding beats them all. */
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "learn/changes.h"
#include "learn/importer.h"
#include "learn/lesson.h"
#include "plan/system.h"

#define GLOB_LETTERS "*?[]"
#define NOT_ON_LINUX "it has no effect on Linux"
#define OWN_TOOL "it is about srt's own parts"
#define OUTER_PROXY "what that proxy refuses is not refused here"

static const ForeignKey TOP_KEYS[] = {
    {.key = "network"},
    {.key = "filesystem"},
    {.key = "credentials"},
    {"ignoreViolations", DIFFERS_NOTE, "every denial is reported"},
    {"enableWeakerNestedSandbox", DIFFERS_NARROWER, "in a container, landlock takes over"},
    {"enableWeakerNetworkIsolation", DIFFERS_NOTE, NOT_ON_LINUX},
    {"allowAppleEvents", DIFFERS_NOTE, NOT_ON_LINUX},
    {"allowPty", DIFFERS_NOTE, NOT_ON_LINUX},
    {"windows", DIFFERS_NOTE, NOT_ON_LINUX},
    {"mandatoryDenySearchDepth", DIFFERS_WIDER, "protected files are sought 3 folders deep"},
    {"git", DIFFERS_NOTE, "set GIT_CONFIG_* with env"},
    {"ripgrep", DIFFERS_NOTE, OWN_TOOL},
    {"seccomp", DIFFERS_NOTE, OWN_TOOL},
    {"bwrapPath", DIFFERS_NOTE, OWN_TOOL},
    {"socatPath", DIFFERS_NOTE, OWN_TOOL},
    {"javaAgentJarPath", DIFFERS_NOTE, OWN_TOOL},
    {0},
};

static const ForeignKey NETWORK_KEYS[] = {
    {.key = "allowedDomains"},
    {.key = "deniedDomains"},
    {.key = "deniedResolvedAddresses"},
    {.key = "strictAllowlist"}, /* As ours always is. */
    {"deniedDomainReasons", DIFFERS_NOTE, "a denial names its rule instead"},
    {"allowUnixSockets", DIFFERS_NOTE, NOT_ON_LINUX "; filesystem.sockets would grant them"},
    {"allowAllUnixSockets", DIFFERS_NARROWER, "name each socket in filesystem.sockets"},
    {"allowLocalBinding", DIFFERS_NOTE, "the server has its own loopback; see network.publish"},
    {"allowMachLookup", DIFFERS_NOTE, NOT_ON_LINUX},
    {"httpProxyPort", DIFFERS_WIDER, OUTER_PROXY},
    {"socksProxyPort", DIFFERS_WIDER, OUTER_PROXY},
    {"mitmProxy", DIFFERS_WIDER, OUTER_PROXY},
    {"parentProxy", DIFFERS_WIDER, "connections go direct, unless HTTPS_PROXY is set for mcpcage"},
    {"tlsTerminate", DIFFERS_WIDER, "TLS is never opened, so no request is looked at"},
    {0},
};

static const ForeignKey FILESYSTEM_KEYS[] = {
    {.key = "denyRead"},
    {.key = "allowRead"},
    {.key = "allowWrite"},
    {.key = "denyWrite"},
    {"disabled", DIFFERS_NARROWER, "files stay confined, by the rules beside it"},
    {"allowGitConfig", DIFFERS_NARROWER, "add each .git/config to filesystem.write"},
    {0},
};

static const ForeignKey CREDENTIAL_KEYS[] = {
    {.key = "files"},
    {"envVars", DIFFERS_NARROWER, "no variable is masked: none is passed on unless env names it"},
    {"allowPlaintextInject", DIFFERS_NARROWER, "no credential is put into a request"},
    {"awsPairs", DIFFERS_NARROWER, "no request is signed"},
    {"sigv4", DIFFERS_NARROWER, "no request is signed"},
    {0},
};

typedef struct {
    const Node *node;
    char *path; /* For a pattern, the folder that it starts from. */
    bool is_pattern;
} Place;

typedef struct {
    Place *items;
    size_t count;
} PlaceList;

typedef struct {
    Importer *importer;
    PlaceList deny_read, allow_read, allow_write, deny_write;
    StrList readable, writable; /* What has been granted. */
} FileRules;

static void add_place(Importer *importer, const Node *node, PlaceList *list)
{
    AUTO_FREE char *text = xstrdup(node->text);

    if (text_ends_with(text, "/**"))
        text[strlen(text) - strlen("**")] = '\0';

    char *pattern = strpbrk(text, GLOB_LETTERS);

    while (pattern && pattern > text && pattern[-1] != '/')
        pattern--;
    if (pattern)
        *pattern = '\0';
    *LIST_APPEND(list) = (Place){node, importer_path(importer, node, *text ? text : "."), pattern};
}

static void read_places(Importer *importer, const Node *map, const char *key, PlaceList *list)
{
    const Nodes nodes = importer_list(importer, map, key, NODE_TEXT);

    for (size_t i = 0; i < nodes.count; i++)
        add_place(importer, nodes.items[i], list);
}

static const Place *place_around(const PlaceList *list, const char *path)
{
    for (size_t i = 0; i < list->count; i++)
        if (!list->items[i].is_pattern && path_is_within(path, list->items[i].path))
            return &list->items[i];
    return NULL;
}

static bool any_holds(const StrList *folders, const char *path)
{
    for (size_t i = 0; i < folders->count; i++)
        if (path_is_within(path, folders->items[i]))
            return true;
    return false;
}

static bool any_lies_in(const StrList *paths, const char *folder)
{
    for (size_t i = 0; i < paths->count; i++)
        if (path_is_within(paths->items[i], folder))
            return true;
    return false;
}

static void grant(FileRules *rules, const Node *node, const char *path, bool writes)
{
    importer_grant(rules->importer, node, writes ? KEY_WRITE : KEY_READ, path, NULL);
    strlist_add(&rules->readable, path);
    if (writes)
        strlist_add(&rules->writable, path);
}

static void grant_writes(FileRules *rules)
{
    for (size_t i = 0; i < rules->allow_write.count; i++) {
        const Place *place = &rules->allow_write.items[i];

        if (place->is_pattern)
            importer_note(rules->importer, place->node, DIFFERS_NOTE,
                          "allowWrite %s: left out, as srt leaves out such a pattern on Linux",
                          place->node->text);
        else if (place_around(&rules->deny_read, place->path) &&
                 !place_around(&rules->allow_read, place->path))
            importer_note(rules->importer, place->node, DIFFERS_NARROWER,
                          "allowWrite %s: left out, since what can be written can be read, and "
                          "denyRead covers it",
                          place->node->text);
        else
            grant(rules, place->node, place->path, !place_around(&rules->deny_write, place->path));
    }
}

/* srt keeps these read-only by itself, and our guards do not know them. */
static void keep_built_in_guards(FileRules *rules)
{
    static const char *const names[] = {".gitmodules", ".idea", ".ripgreprc"};

    for (size_t i = 0; i < rules->writable.count; i++) {
        for (size_t n = 0; n < ARRAY_LEN(names); n++) {
            AUTO_FREE char *path = path_join(rules->writable.items[i], names[n]);

            if (access(path, F_OK) == 0)
                grant(rules, NULL, path, false);
        }
    }
    if (rules->writable.count)
        importer_note(rules->importer, NULL, DIFFERS_WIDER,
                      "srt stops the making of files such as .bashrc and .mcp.json, which here is "
                      "only reported, and guards .idea, .gitmodules and .ripgreprc in subfolders");
}

/* A read grant within a write grant is read-only. */
static void keep_read_only(FileRules *rules)
{
    for (size_t i = 0; i < rules->deny_write.count; i++) {
        const Place *place = &rules->deny_write.items[i];

        if (place->is_pattern)
            importer_note(rules->importer, place->node, DIFFERS_NOTE,
                          "denyWrite %s: left out, as srt leaves out such a pattern on Linux",
                          place->node->text);
        else if (!any_holds(&rules->writable, place->path))
            continue;
        else if (access(place->path, F_OK) == 0)
            grant(rules, place->node, place->path, false);
        else
            importer_note(rules->importer, place->node, DIFFERS_WIDER,
                          "denyWrite %s: it is not there, so the server can make it; make it "
                          "yourself, and import again",
                          place->node->text);
    }
}

static void grant_reads(FileRules *rules)
{
    for (size_t i = 0; i < rules->allow_read.count; i++) {
        const Place *place = &rules->allow_read.items[i];

        if (place->is_pattern)
            importer_note(rules->importer, place->node, DIFFERS_NARROWER,
                          "allowRead %s: left out, since a grant is no pattern", place->node->text);
        else if (!any_holds(&rules->writable, place->path))
            grant(rules, place->node, place->path, false);
    }
}

static bool is_in_a_wider_grant(const FileRules *rules, const char *path)
{
    AUTO_FREE char *folder = path_parent(path);

    return !text_equal(path, "/") && any_holds(&rules->readable, folder);
}

static void hide(FileRules *rules, const Place *place)
{
    Importer *importer = rules->importer;
    const char *path = place->path;
    bool is_in_sight = any_holds(&rules->readable, path) || system_covers(path);
    bool holds_grant = any_lies_in(&rules->readable, path);

    if (place->is_pattern) {
        importer_note(importer, place->node,
                      is_in_sight || holds_grant ? DIFFERS_WIDER : DIFFERS_NOTE,
                      "%s: a pattern cannot be hidden; %s", place->node->text,
                      is_in_sight || holds_grant ? "list its files in filesystem.hide"
                                                 : "no grant shows its files");
        return;
    }
    /* What is not granted is out of sight anyway, and the sandbox needs these folders itself. */
    if (!is_in_a_wider_grant(rules, path) && !system_covers(path) &&
        (holds_grant || path_is_within(importer->home, path) || text_equal(path, "/tmp") ||
         system_is_kernel_tree(path))) {
        if (system_is_kernel_tree(path) || text_equal(path, "/"))
            importer_note(importer, place->node, DIFFERS_WIDER,
                          "%s: the system's programs, and its own /dev and /proc, stay in sight",
                          path);
        return;
    }
    if (holds_grant)
        importer_note(importer, place->node, DIFFERS_NARROWER,
                      "%s is hidden with all that allowRead names in it", path);
    if (is_in_sight && access(path, F_OK) < 0)
        importer_note(importer, place->node, DIFFERS_WIDER,
                      "%s is not there, so it is hidden only from runs that start once it is",
                      path);
    changes_add(importer->changes, "filesystem.hide", changes_path(importer->home, path));
}

static void read_credentials(FileRules *rules, const Node *credentials)
{
    const Nodes files = importer_list(rules->importer, credentials, "files", NODE_MAP);

    importer_check_keys(rules->importer, credentials, CREDENTIAL_KEYS);
    for (size_t i = 0; i < files.count; i++) {
        const Node *path = importer_find(files.items[i], "path");
        const Node *mode = importer_find(files.items[i], "mode");

        if (!path || path->kind != NODE_TEXT || !*path->text) {
            importer_refuse(rules->importer, files.items[i], "each of files", "a path");
            continue;
        }
        if (mode && mode->text && text_equal(mode->text, "mask"))
            importer_note(rules->importer, mode, DIFFERS_NARROWER, "%s is hidden, not masked",
                          path->text);
        add_place(rules->importer, path, &rules->deny_read);

        const Place *place = &rules->deny_read.items[rules->deny_read.count - 1];

        /* No allowRead beats this one. */
        if (!place->is_pattern)
            changes_add(rules->importer->changes, "filesystem.hide",
                        changes_path(rules->importer->home, place->path));
    }
}

static void read_files(Importer *importer, const Node *files, const Node *credentials)
{
    FileRules rules = {.importer = importer};
    PlaceList *lists[] = {&rules.deny_read, &rules.allow_read, &rules.allow_write,
                          &rules.deny_write};

    importer_check_keys(importer, files, FILESYSTEM_KEYS);
    for (size_t i = 0; i < ARRAY_LEN(lists); i++)
        read_places(importer, files, FILESYSTEM_KEYS[i].key, lists[i]);
    grant_writes(&rules);
    keep_read_only(&rules);
    keep_built_in_guards(&rules);
    grant_reads(&rules);
    read_credentials(&rules, credentials);
    for (size_t i = 0; i < rules.deny_read.count; i++)
        hide(&rules, &rules.deny_read.items[i]);
    importer_note(importer, NULL, DIFFERS_NARROWER,
                  "srt lets a server read every other file, and have your variables; name those "
                  "that it needs in filesystem.read and env, or run 'mcpcage learn'");
    for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
        for (size_t j = 0; j < lists[i]->count; j++)
            free(lists[i]->items[j].path);
        free(lists[i]->items);
    }
    strlist_clear(&rules.readable);
    strlist_clear(&rules.writable);
}

static void read_network(Importer *importer, const Node *network)
{
    static const char *const denials[] = {"deniedDomains", "deniedResolvedAddresses"};
    const Nodes allowed = importer_list(importer, network, "allowedDomains", NODE_TEXT);
    bool has_hosts = false;

    importer_check_keys(importer, network, NETWORK_KEYS);
    for (size_t i = 0; i < allowed.count; i++)
        has_hosts |= importer_host(importer, allowed.items[i], KEY_HOSTS, allowed.items[i]->text);
    changes_set(importer->changes, "network.mode", has_hosts ? "partial" : "none");
    for (size_t i = 0; i < ARRAY_LEN(denials); i++) {
        const Nodes denied = importer_list(importer, network, denials[i], NODE_TEXT);

        for (size_t j = 0; has_hosts && j < denied.count; j++)
            importer_host(importer, denied.items[j], "network.deniedHosts", denied.items[j]->text);
    }
    if (has_hosts)
        importer_note(importer, NULL, DIFFERS_NARROWER,
                      "a host without a port gets 80 and 443, not every port, and none may lead to "
                      "a private address; see network.allowedPorts and network.denyLocal");
}

void import_srt(Importer *importer, const Node *root)
{
    const Node *network = importer_map(importer, root, "network");
    const Node *files = importer_map(importer, root, "filesystem");

    if (!network && !files)
        importer_refuse(importer, root, "a settings file of srt", "network and filesystem");
    if (importer_find(network, "outbound"))
        importer_refuse(importer, network, "this is for 'import toolhive'; srt", "allowedDomains");
    importer_check_keys(importer, root, TOP_KEYS);
    read_files(importer, files, importer_map(importer, root, "credentials"));
    read_network(importer, network);
}
