#include "plan/program/node.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/program/executable.h"
#include "plan/program/places.h"
#include "plan/system.h"

enum {
    MAX_DEPENDENCIES = 1024
};

/* The folder that holds an installed file's package and all that it depends on, or NULL. That is
 * the outermost node_modules, or pnpm's .pnpm; but npm's global packages stand alone. */
static char *tree_around(const char *real)
{
    static const char marker[] = "/node_modules/";
    const char *modules = strstr(real, marker);
    const char *pnpm = strstr(real, "/.pnpm/");

    if (!modules)
        return NULL;
    if (pnpm && pnpm < modules)
        return xstrndup(real, (size_t)(pnpm - real) + strlen("/.pnpm"));

    AUTO_FREE char *tree = xstrndup(real, (size_t)(modules - real) + strlen(marker) - 1);
    const char *end = modules + strlen(marker);

    if (!text_ends_with(tree, "/lib/node_modules") || place_has(tree, "../package.json"))
        return TAKE_PTR(tree);
    if (*end == '@' && strchr(end, '/'))
        end = strchr(end, '/') + 1;
    return xstrndup(real, (size_t)(end - real) + strcspn(end, "/"));
}

/* A link in node_modules counts only if it leads to a package. One that is not installed but linked
 * joins `queue`, to have its own dependencies looked at. */
static void follow_link(Finder *finder, const Found *from, const char *path, FoundList *queue)
{
    AUTO_FOUND Found package = {0};
    AUTO_FOUND Found tree = {0};
    Error err = {0};

    if (!finder_may_try(finder))
        return;
    if (finder_reach(finder, from, path, &package, &err) < 0) {
        /* Where the target is in view already, nothing is lost, and nothing more is learned. */
        AUTO_FREE char *real = err.code == EPERM ? realpath(path, NULL) : NULL;

        if (real && !finder_shows(finder, real))
            finder_warn(finder, "left out of the program: %s; %s", err.message, err.mend);
        return;
    }

    AUTO_FREE char *tree_path = tree_around(package.path.real);

    if (system_covers(package.path.real) || (tree_path && finder_shows(finder, tree_path))) {
        finder_show(finder, &package, "a linked package", false);
        return;
    }
    if (!place_has(package.path.real, "package.json") ||
        place_is_broad(finder->query, package.path.real)) {
        finder_leave_out(finder, package.path.real, "it is linked as a package and is not one");
        return;
    }
    if (tree_path && finder_try(finder, &package, tree_path, &tree))
        finder_show(finder, &tree, "its dependencies", false);
    finder_show(finder, &package, "a linked package", !tree_path);
    if (!tree_path && finder_first_visit(finder, "package", package.path.real))
        found_list_take(queue, &package);
}

/* pnpm links every package into .pnpm beside it, which needs no second look. */
static bool stays_in_pnpm(const char *path)
{
    char content[256] = "";

    if (readlink(path, content, sizeof content - 1) < 0)
        return false;

    const char *rest = text_starts_with(content, "../") ? content + strlen("../") : content;

    return text_starts_with(rest, ".pnpm/") && !path_has_dot_dot(rest);
}

static void follow_all_links(Finder *finder, const Found *modules, FoundList *queue)
{
    AUTO_STRLIST StrList scopes = {0};
    AUTO_STRLIST StrList links = {0};

    if (!finder_first_visit(finder, "links", modules->path.real))
        return;
    place_list(modules->path.real, "[!.]*", DT_LNK, &links);
    place_list(modules->path.real, "@*", DT_DIR, &scopes);
    for (size_t i = 0; i < scopes.count && links.count < MAX_DEPENDENCIES; i++)
        place_list(scopes.items[i], "[!.]*", DT_LNK, &links);
    for (size_t i = 0; i < links.count && i < MAX_DEPENDENCIES; i++)
        if (!stays_in_pnpm(links.items[i]))
            follow_link(finder, modules, links.items[i], queue);
}

/* A node_modules further up links every package of a workspace. Only those asked for are shown. */
static void follow_declared_links(Finder *finder, const Found *package, const Found *modules,
                                  FoundList *queue)
{
    static const char *const kinds[] = {"dependencies", "optionalDependencies", "peerDependencies",
                                        "devDependencies"};
    AUTO_FREE char *path = path_join(package->path.real, "package.json");
    AUTO_FOUND Found file = {0};
    AUTO_FREE char *text = finder_read(finder, package, path, &file);
    AUTO_JSON json_t *manifest = text ? json_loads(text, 0, NULL) : NULL;
    int seen = 0;

    for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
        json_t *names = json_object_get(manifest, kinds[i]);

        for (void *at = json_object_iter(names); at && seen++ < MAX_DEPENDENCIES;
             at = json_object_iter_next(names, at)) {
            AUTO_FREE char *link = path_join(modules->path.real, json_object_iter_key(at));
            struct stat status;

            if (!path_has_dot_dot(link) && lstat(link, &status) == 0 && S_ISLNK(status.st_mode))
                follow_link(finder, &file, link, queue);
        }
    }
}

/* Where Node looks follows from a file's place alone. So a server has no say in it, unless it was
 * the server that led out of its territory to that place. */
static const Found *who_chose_place(const Found *start)
{
    for (size_t i = 0; i < start->areas.count; i++)
        if (!path_is_within(start->path.real, start->areas.items[i]))
            return start;
    return NULL;
}

static void show_search_folders(Finder *finder, const Found *start, FoundList *shown)
{
    AUTO_FREE char *folder =
        found_is_folder(start) ? xstrdup(start->path.real) : path_parent(start->path.real);

    do {
        AUTO_FREE char *path = path_join(folder, "node_modules");
        AUTO_FOUND Found modules = {0};

        if (!finder_try(finder, who_chose_place(start), path, &modules))
            continue;
        if (!text_equal(path_name(modules.path.real), "node_modules")) {
            finder_leave_out(finder, modules.path.real, "only a link calls it node_modules");
            continue;
        }
        finder_show(finder, &modules, "its dependencies", false);
        found_list_take(shown, &modules);
    } while (place_go_up(&folder));
}

/* The folders come first, since links in a near one often lead into a farther one. */
static void show_dependencies(Finder *finder, const Found *start, FoundList *queue)
{
    FoundList folders = {0};

    show_search_folders(finder, start, &folders);
    for (size_t i = 0; i < folders.count; i++) {
        AUTO_FOUND Found modules = folders.items[i];

        if (found_is_folder(start) && !path_is_within(modules.named, start->path.real))
            follow_declared_links(finder, start, &modules, queue);
        else if (i == 0)
            follow_all_links(finder, &modules, queue);
    }
    free(folders.items);
}

static void drain(Finder *finder, FoundList *queue)
{
    for (size_t i = 0; i < queue->count; i++) {
        AUTO_FOUND Found package = queue->items[i];

        show_dependencies(finder, &package, queue);
    }
    free(queue->items);
}

void node_show_modules(Finder *finder, const Found *start)
{
    FoundList queue = {0};

    if (!finder_first_visit(finder, "package", start->path.real))
        return;
    show_dependencies(finder, start, &queue);
    drain(finder, &queue);
}

bool node_show_package(Finder *finder, const Found *file)
{
    AUTO_FREE char *path = tree_around(file->path.real);
    AUTO_FOUND Found tree = {0};

    if (path && finder_try(finder, file, path, &tree))
        finder_show(finder, &tree, "its package", false);
    return path != NULL;
}

bool node_is_build_stub(Finder *finder, const char *manifest, Found *ret)
{
    static const char *const outputs[] = {"build", "dist", "out", NULL};
    AUTO_FREE char *folder = path_parent(manifest);
    AUTO_FREE char *parent = path_parent(folder);

    if (!text_is_one_of(path_name(folder), outputs) && !text_is_one_of(path_name(parent), outputs))
        return false;

    AUTO_FREE char *text = finder_read(finder, NULL, manifest, ret);
    AUTO_JSON json_t *object = text ? json_loads(text, 0, NULL) : NULL;

    return json_object_size(object) == 1 && json_object_get(object, "type");
}

bool node_follow_launcher(Finder *finder, const Found *script)
{
    static const char opening[] = "\"$basedir/";
    AUTO_FOUND Found file = {0};
    AUTO_FOUND Found target = {0};
    AUTO_FREE char *text = finder_read(finder, script, script->path.real, &file);
    const char *line = text && strstr(text, "\nbasedir=") ? strstr(text, "  exec node ") : NULL;
    const char *start = line ? strstr(line, opening) : NULL;
    FoundList queue = {0};

    if (!start)
        return false;
    start += strlen(opening);

    AUTO_FREE char *folder = path_parent(script->named);
    AUTO_FREE char *path = xasprintf("%s/%.*s", folder, (int)strcspn(start, "\"\n"), start);

    if (!finder_try(finder, script, path, &target) || !found_is_file(&target))
        return true;
    /* What is not installed may be a package that `pnpm link` put among the installed ones. */
    if (!node_show_package(finder, &target) && target.path.links.count > 0) {
        const char *link = target.path.links.items[target.path.links.count - 1].path;

        if (strstr(link, "/node_modules/"))
            follow_link(finder, script, link, &queue);
        drain(finder, &queue);
    }
    if (finder_shows(finder, target.path.real))
        finder_show(finder, &target, "the script that it launches", false);
    else
        finder_leave_out(finder, target.path.real, "it is not part of an installed package");
    if (place_has(folder, "node")) {
        AUTO_FREE char *node = path_join(folder, "node");

        executable_show_optional(finder, script, node);
    } else {
        executable_show_helper(finder, NULL, "node");
    }
    return true;
}
