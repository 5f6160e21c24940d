/* The server can write both folders, so no link in them is followed and no file is opened. */
#include "store/tokens.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "store/server_lock.h"

#define MCP_REMOTE_LASTING "mcp-remote-v1"
#define MCP_REMOTE_BY_VERSION "mcp-remote-0."

enum {
    MAX_NAMES = 4096
};

/* Where the user has pointed the tool elsewhere, or grants its folder, that stands. */
static bool is_ours_to_move(const Plan *plan, const TokenTool *tool)
{
    AUTO_FREE char *usual = path_join(plan->home, tool->usual);

    for (size_t i = 0; i < plan->mounts.count; i++)
        if (path_is_within(plan->mounts.items[i].target, usual))
            return false;
    for (size_t i = 0; i < plan->env.count; i++)
        if (text_equal(plan->env.items[i].name, tool->variable))
            return text_equal(plan->env.items[i].origin, OAUTH_ORIGIN);
    return false;
}

static bool move_from_home(const ServerStore *store, int tokens, const TokenTool *tool)
{
    AUTO_FREE char *usual = path_join("home", tool->usual);
    AUTO_FREE char *parent = path_parent(usual);
    AUTO_CLOSE int folder = open_no_links(store->fd, parent, O_PATH | O_DIRECTORY, 0);
    struct stat status;

    return folder >= 0 && fstatat(folder, path_name(usual), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISDIR(status.st_mode) &&
           renameat2(folder, path_name(usual), tokens, tool->folder, RENAME_NOREPLACE) == 0;
}

/* mcp-remote once named its folder after its version. A link lets both kinds of release find it. */
static void link_newest_version(int tokens)
{
    AUTO_CLOSE int folder = open_no_links(tokens, "mcp-remote", O_RDONLY | O_DIRECTORY, 0);
    AUTO_STRLIST StrList names = {0};
    const char *newest = NULL;
    struct stat status;
    Error ignored;

    if (folder < 0 || dir_list(folder, ".", MAX_NAMES, &names, &ignored) < 0)
        return;
    for (size_t i = 0; i < names.count; i++)
        if (text_starts_with(names.items[i], MCP_REMOTE_BY_VERSION) &&
            (!newest || strverscmp(names.items[i], newest) > 0))
            newest = names.items[i];
    if (!newest)
        return;
    if (fstatat(folder, MCP_REMOTE_LASTING, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        (!S_ISLNK(status.st_mode) || unlinkat(folder, MCP_REMOTE_LASTING, 0) < 0))
        return;
    if (symlinkat(newest, folder, MCP_REMOTE_LASTING) < 0)
        return; /* The tool then makes the folder, and asks for a login. */
}

void tokens_carry_over(const ServerStore *store, const Plan *plan, const Notifier *notifier)
{
    AUTO_CLOSE int tokens = open_no_links(store->fd, OAUTH_FOLDER, O_PATH | O_DIRECTORY, 0);

    /* A copy of the server that runs would lose its files. */
    if (tokens < 0 || server_lock_is_held(store, LOCK_RUNNING))
        return;
    for (const TokenTool *tool = TOKEN_TOOLS; tool->variable; tool++)
        if (is_ours_to_move(plan, tool) && move_from_home(store, tokens, tool))
            notify_text(notifier, NOTICE_WARNING, "tokens-moved",
                        "moved the server's own ~/%s into its token folder", tool->usual);
    link_newest_version(tokens);
}
