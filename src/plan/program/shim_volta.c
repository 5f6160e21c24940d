/* Volta keeps each tool in tools/image, and its choices in JSON. */
#include "plan/program/shim.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/program/places.h"
#include "plan/program/search.h"

static json_t *read_json(const ShimQuery *query, const char *folder, const char *name, Found *ret)
{
    AUTO_FREE char *path = path_join(folder, name);
    AUTO_FREE char *text = finder_read(query->finder, NULL, path, ret);

    return text ? json_loads(text, 0, NULL) : NULL;
}

static const char *text_at(const json_t *object, const char *key, const char *inner_key)
{
    const json_t *value = json_object_get(object, key);

    return json_string_value(inner_key ? json_object_get(value, inner_key) : value);
}

static int try_image(const ShimQuery *query, const Found *settings, const char *tool,
                     const char *version)
{
    AUTO_FREE char *folder = xasprintf("%s/tools/image/%s", query->root, tool);

    if (!version || query->ret->named)
        return 0;
    if (shim_try_version(query, settings, folder, version) < 0)
        return -1;
    return query->ret->named ? 0 : shim_not_installed(query, version, settings->named);
}

/* The version that the nearest project pins, or else the user's default. */
static int try_platform(const ShimQuery *query, const char *tool, const char *key,
                        const char *inner_key)
{
    AUTO_FREE char *folder = xstrdup(query->finder->query->cwd);
    AUTO_FOUND Found project = {0};
    AUTO_FOUND Found defaults = {0};

    while (!place_has(folder, "package.json") && place_go_up(&folder))
        continue;

    AUTO_JSON json_t *manifest = read_json(query, folder, "package.json", &project);
    AUTO_JSON json_t *platform =
        read_json(query, query->root, "tools/user/platform.json", &defaults);

    if (try_image(query, &project, tool, text_at(manifest, "volta", tool)) < 0)
        return -1;
    return try_image(query, &defaults, tool, text_at(platform, key, inner_key));
}

/* A package runs on the Node that it was installed with. */
static int try_package(const ShimQuery *query)
{
    AUTO_FREE char *name = xasprintf("tools/user/bins/%s.json", query->name);
    AUTO_FOUND Found settings = {0};
    AUTO_FOUND Found node = {0};
    AUTO_JSON json_t *record = read_json(query, query->root, name, &settings);
    const char *package = text_at(record, "package", NULL);

    if (!package || path_has_dot_dot(package))
        return 0;

    AUTO_FREE char *install = xasprintf("%s/tools/image/packages/%s", query->root, package);
    const ShimQuery for_node = {query->finder, query->from, query->root, "node", &node, query->err};

    if (try_image(&for_node, &settings, "node", text_at(record, "platform", "node")) < 0)
        return -1;
    if (node.named)
        search_add_folder_of(query->finder, node.named);
    return shim_try_install(query, &settings, install);
}

/* The Node for a package manager that has an image of its own. Its shim may not be on PATH. */
static int add_node(const ShimQuery *query)
{
    AUTO_FOUND Found node = {0};
    const ShimQuery for_node = {query->finder, query->from, query->root, "node", &node, query->err};

    if (try_platform(&for_node, "node", "node", "runtime") < 0)
        return -1;
    search_add_folder_of(query->finder, query->ret->named);
    if (node.named)
        search_add_folder_of(query->finder, node.named);
    return 0;
}

int shim_resolve_volta(const ShimQuery *query)
{
    bool is_npm = text_equal(query->name, "npm") || text_equal(query->name, "npx");

    if (is_npm && try_platform(query, "npm", "node", "npm") < 0)
        return -1;
    if ((text_equal(query->name, "yarn") || text_equal(query->name, "pnpm")) &&
        try_platform(query, query->name, query->name, NULL) < 0)
        return -1;
    if (query->ret->named)
        return add_node(query);
    if (is_npm || text_equal(query->name, "node"))
        return try_platform(query, "node", "node", "runtime");
    return try_package(query);
}
