#include "plan/oauth.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/random.h"
#include "base/text.h"
#include "plan/planner.h"
#include "plan/system.h"

#define SANDBOX_TOKENS "/oauth"
#define SANDBOX_BROWSER "/mcp-browser"

const TokenTool TOKEN_TOOLS[] = {
    {"MCP_REMOTE_CONFIG_DIR", "mcp-remote", ".mcp-auth"},
    {"FASTMCP_HOME", "fastmcp", ".local/share/fastmcp"},
    {0},
};

/* Shows `name`, of the server's folder in the store. Returns where the server finds it. */
static char *show(Planner *planner, const char *name, const char *target, Mount mount)
{
    AUTO_FREE char *below = xasprintf("servers/%s/%s", planner->policy->name, name);
    AUTO_FREE char *source = path_join(planner->territory->store, below);

    mount.kind = MOUNT_BIND;
    mount.source = source;
    mount.target = plan_has_own_tree(planner->plan) ? (char *)target : source;
    mounts_put(planner->mounts, &mount);
    return xstrdup(mount.target);
}

static void set_default(Plan *plan, const char *name, const char *value)
{
    if (!variables_find(&plan->env, name))
        variables_set(&plan->env, name, value, OAUTH_ORIGIN);
}

static void plan_tokens(Planner *planner)
{
    AUTO_FREE char *tokens = show(planner, OAUTH_FOLDER, SANDBOX_TOKENS,
                                  (Mount){.role = ROLE_STATE,
                                          .why = (char *)"its own OAuth tokens",
                                          .is_folder = true,
                                          .writable = true});

    set_default(planner->plan, "MCPCAGE_OAUTH_DIR", tokens);
    for (const TokenTool *tool = TOKEN_TOOLS; tool->variable; tool++) {
        AUTO_FREE char *folder = path_join(tokens, tool->folder);

        set_default(planner->plan, tool->variable, folder);
    }
}

static void plan_browser(Planner *planner)
{
    Plan *plan = planner->plan;
    AUTO_FREE char *bin_name = xasprintf(BROWSER_FOLDER "/%s/" BROWSER_BIN, plan->oauth.id);
    AUTO_FREE char *fifo_name = xasprintf(BROWSER_FOLDER "/%s/" BROWSER_FIFO, plan->oauth.id);
    AUTO_FREE char *bin = show(
        planner, bin_name, SANDBOX_BROWSER "/" BROWSER_BIN,
        (Mount){.role = ROLE_PRIVATE, .why = (char *)"stand-ins for a browser", .is_folder = true});
    AUTO_FREE char *program = path_join(bin, BROWSER_PROGRAM);

    free(show(planner, fifo_name, SANDBOX_BROWSER "/" BROWSER_FIFO,
              (Mount){.role = ROLE_PRIVATE,
                      .why = (char *)"takes links to show to the user",
                      .writable = true}));
    variables_lead_path(&plan->env, bin);
    /* Its readers split the value at spaces and colons, and put the link in place of %s. */
    set_default(plan, "BROWSER", strpbrk(program, " \t:%") ? BROWSER_PROGRAM : program);
}

static bool is_out_of_servers_reach(const Planner *planner, const char *path)
{
    AUTO_RESOLVED Resolved found = {0};
    Error ignored;

    if (path[0] != '/' || resolve_path(planner->territory, path, &found, &ignored) < 0 ||
        !found.exists)
        return false;

    AUTO_FREE char *area = territory_around(planner->territory, found.real);

    return system_covers(path) || (!area && !found.planted);
}

/* The opener is a script that runs other programs, outside the sandbox and when the server says so.
 * So it gets a PATH without the folders that a server can write. */
static void find_opener(Planner *planner)
{
    OAuthPlan *oauth = &planner->plan->oauth;
    AUTO_STRLIST StrList folders = {0};
    AUTO_STRLIST StrList trusted = {0};

    strlist_split(&folders, getenv("PATH") ?: DEFAULT_SEARCH_PATH, ":");
    for (size_t i = 0; i < folders.count; i++) {
        AUTO_FREE char *opener = path_join(folders.items[i], "xdg-open");

        if (!is_out_of_servers_reach(planner, folders.items[i]))
            continue;
        strlist_add(&trusted, folders.items[i]);
        if (!oauth->opener && access(opener, X_OK) == 0 && is_out_of_servers_reach(planner, opener))
            oauth->opener = TAKE_PTR(opener);
    }
    oauth->opener_search_path = strlist_join(&trusted, ":");
}

static bool has_desktop(void)
{
    return *(getenv("DISPLAY") ?: "") || *(getenv("WAYLAND_DISPLAY") ?: "") ||
           *(getenv("BROWSER") ?: "");
}

static void plan_opener(Planner *planner)
{
    Plan *plan = planner->plan;
    const char *why_not = NULL;

    if (!plan->policy->opens_browser)
        why_not = "openBrowser is false";
    else if (plan->policy->network.mode == NETWORK_NONE)
        why_not = "the server has no network, and a link could carry data out";
    else if (!has_desktop())
        why_not = "none of DISPLAY, WAYLAND_DISPLAY and BROWSER is set";
    else
        find_opener(planner);
    if (plan->oauth.opener)
        plan_remark(plan, REMARK_NOTE,
                    "a login link is shown on standard error, and opened with %s if the server "
                    "may reach its host",
                    plan->oauth.opener);
    else
        plan_remark(plan, REMARK_NOTE, "a login link is shown on standard error, not opened: %s",
                    why_not ?: "there is no xdg-open on PATH");
}

int plan_oauth(Planner *planner, Error *err)
{
    Plan *plan = planner->plan;

    if (!plan->policy->requires_oauth)
        return 0;
    if (plan_has_own_tree(plan) && mounts_at(planner->mounts, SANDBOX_TOKENS)) {
        error_set(err, EEXIST, "%s is taken by a grant, and the token folder goes there",
                  SANDBOX_TOKENS);
        return error_mend(err, "give that grant another target, or leave out --oauth");
    }
    text_copy(plan->oauth.id, sizeof plan->oauth.id, random_hex(sizeof plan->oauth.id - 1).text);
    plan_tokens(planner);
    plan_browser(planner);
    plan_opener(planner);
    if (plan->policy->network.mode != NETWORK_FULL && plan_has_own_tree(plan))
        plan_remark(plan, REMARK_NOTE,
                    "the callback port of a login link is published on the host's loopback for %s",
                    duration_text(plan->policy->timeouts.login_ms).text);
    return 0;
}
