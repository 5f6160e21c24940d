#include "plan/sensitive.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/system.h"

/* Known by their name, wherever they are. */
static const char *const CREDENTIALS[] = {
    ".aws",    ".azure", ".git-credentials", ".gnupg",
    ".kube",   ".netrc", ".password-store",  ".pgpass",
    ".pypirc", ".ssh",   ".vault-token",     NULL,
};

static const char *const RUNNABLE[] = {
    ".bash_aliases",
    ".bash_login",
    ".bash_logout",
    ".bash_profile",
    ".bashrc",
    ".claude",
    ".claude.json",
    ".codex",
    ".cshrc",
    ".cursor",
    ".envrc",
    ".gemini",
    ".gitconfig",
    ".githooks",
    ".husky",
    ".kshrc",
    ".mcp.json",
    ".opencode",
    ".profile",
    ".tcshrc",
    ".vscode",
    ".xinitrc",
    ".xprofile",
    ".zed",
    ".zlogin",
    ".zlogout",
    ".zprofile",
    ".zshenv",
    ".zshrc",
    "claude_desktop_config.json",
    "cline_mcp_settings.json",
    "mcp_config.json",
    "opencode.json",
    "opencode.jsonc",
    NULL,
};

static const char *const ENGINE_SOCKETS[] = {
    "buildkitd.sock", "containerd.sock", "cri-dockerd.sock",  "crio.sock", "docker.raw.sock",
    "docker.sock",    "podman.sock",     "system_bus_socket", NULL,
};

/* Huge, and filled by package managers rather than by the user. */
static const char *const NOT_SEARCHED[] = {
    ".cache", ".npm", ".venv", "__pycache__", "node_modules", "site-packages", NULL,
};

/* Known by their place in the home folder. */
static const char *const HOME_CREDENTIALS[] = {
    ".cache/huggingface/token",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".config/BraveSoftware",
    ".config/chromium",
    ".config/containers/auth.json",
    ".config/doctl",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".config/glab-cli",
    ".config/google-chrome",
    ".config/op",
    ".config/rclone",
    ".config/sops",
    ".docker",
    ".gem/credentials",
    ".gemini/oauth_creds.json",
    ".local/share/keyrings",
    ".local/share/kwalletd",
    ".local/share/uv/credentials",
    ".mcp-auth",
    ".mozilla",
    ".npmrc",
    ".oci",
    ".pki",
    ".terraform.d/credentials.tfrc.json",
    NULL,
};

static const char *const HOME_RUNNABLE[] = {
    ".cline/data/settings",
    ".codeium/windsurf/mcp_config.json",
    ".config/Claude/claude_desktop_config.json",
    ".config/Code - Insiders/User/mcp.json",
    ".config/Code - OSS/User/mcp.json",
    ".config/Code/User/mcp.json",
    ".config/Code/User/profiles",
    ".config/Code/User/settings.json",
    ".config/Code/User/globalStorage/saoudrizwan.claude-dev/settings",
    ".config/VSCodium/User/mcp.json",
    ".config/autostart",
    ".config/containers",
    ".config/devin/mcp_config.json",
    ".config/environment.d",
    ".config/fish",
    ".config/git/config",
    ".config/opencode",
    ".config/systemd",
    ".config/zed/settings.json",
    ".local/bin",
    ".local/share/applications",
    ".local/share/systemd",
    ".vscode-server/data/User/mcp.json",
    NULL,
};

/* A server that root starts without --user could read these through a grant of /etc. */
static const char *const ETC_CREDENTIALS[] = {
    "gshadow", "gshadow-", "pki/tls/private", "shadow", "shadow-", "ssh", "ssl/private", NULL,
};

static void add_below(StrList *list, const char *folder, const char *const *names)
{
    for (; *names; names++)
        strlist_take(list, path_join(folder, *names));
}

static bool note_runnable(Sensitive *found, const char *folder, const char *name, bool if_absent)
{
    AUTO_FREE char *path = path_join(folder, name);
    struct stat status;
    bool exists = lstat(path, &status) == 0;

    if (exists || if_absent)
        strlist_add(exists ? &found->runnable : &found->absent, path);
    return exists;
}

static void note_runnables(Sensitive *found, const char *folder, const char *const *names)
{
    for (; *names; names++)
        note_runnable(found, folder, *names, true);
}

void sensitive_add_known(const char *home, Sensitive *found)
{
    add_below(&found->credentials, home, CREDENTIALS);
    add_below(&found->credentials, home, HOME_CREDENTIALS);
    add_below(&found->credentials, "/etc", ETC_CREDENTIALS);
    note_runnables(found, home, RUNNABLE);
    note_runnables(found, home, HOME_RUNNABLE);
}

bool sensitive_is_credential(const char *name)
{
    return text_is_one_of(name, CREDENTIALS);
}

bool sensitive_is_runnable(const char *name)
{
    return text_is_one_of(name, RUNNABLE);
}

static void keep_real(StrList *places)
{
    AUTO_STRLIST StrList spelled = *places;

    *places = (StrList){0};
    for (size_t i = 0; i < spelled.count; i++) {
        char *real = realpath(spelled.items[i], NULL);

        if (real)
            strlist_take(places, real);
    }
}

void sensitive_resolve_known(const char *home, Sensitive *known)
{
    sensitive_add_known(home, known);
    keep_real(&known->credentials);
    keep_real(&known->runnable);
}

static bool list_covers(const StrList *places, const char *real)
{
    for (size_t i = 0; i < places->count; i++)
        if (path_is_within(real, places->items[i]))
            return true;
    return false;
}

const char *sensitive_doubt(const char *home, const char *real, bool writes)
{
    __attribute__((cleanup(sensitive_clear))) Sensitive known = {0};

    sensitive_resolve_known(home, &known);
    return sensitive_doubt_among(&known, real, writes);
}

const char *sensitive_doubt_among(const Sensitive *known, const char *real, bool writes)
{
    AUTO_STRLIST StrList parts = {0};

    strlist_split(&parts, real, "/");

    bool is_credential = list_covers(&known->credentials, real);
    bool is_runnable = list_covers(&known->runnable, real);

    for (size_t i = 0; i < parts.count; i++) {
        is_credential |= sensitive_is_credential(parts.items[i]);
        is_runnable |= sensitive_is_runnable(parts.items[i]) || text_equal(parts.items[i], ".git");
    }
    if (is_credential)
        return "it holds credentials";
    return writes && is_runnable ? "what is written there runs on the host" : NULL;
}

bool sensitive_is_engine_socket(const char *name)
{
    return text_is_one_of(name, ENGINE_SOCKETS);
}

typedef struct {
    char *path;
    unsigned depth;
    bool is_in_git; /* At or below a .git folder, where only repositories are looked for. */
} Folder;

typedef struct {
    Folder *items; /* A queue: the shallow ones go first, so a flood below cannot push them out. */
    size_t count;
    size_t entries;
    bool is_complete;
    Sensitive *found;
} Search;

static void enqueue(Search *search, const char *path, unsigned depth, bool is_in_git)
{
    if (search->count == SEARCH_FOLDERS)
        search->is_complete = false;
    else if (!system_is_kernel_tree(path))
        *LIST_APPEND(search) = (Folder){xstrdup(path), depth, is_in_git};
}

/* A server can lock a folder to dodge the search, and unlock it once it runs. */
static bool is_locked(const char *folder, Search *search)
{
    struct stat status;

    if (access(folder, R_OK | X_OK) == 0)
        return false;
    if (lstat(folder, &status) == 0 && status.st_uid == geteuid())
        strlist_add(&search->found->locked, folder);
    return true;
}

/* Returns whether `folder` is a repository's own folder, as .git is. */
static bool note_repository(Search *search, const char *folder)
{
    static const char *const nested[] = {"modules", "worktrees"};
    AUTO_FREE char *head = path_join(folder, "HEAD");
    AUTO_FREE char *parent = path_parent(folder);

    if (is_locked(folder, search))
        return true;
    /* A server can delete HEAD, so the usual names count without it. */
    if (!text_ends_with(folder, ".git") && access(head, F_OK) < 0)
        return false;
    note_runnable(search->found, folder, "config", true);
    note_runnable(search->found, folder, "hooks", true);
    /* It redirects both of the above, which is right only for a worktree. */
    if (note_runnable(search->found, folder, "commondir", true) &&
        !text_equal(path_name(parent), "worktrees"))
        strlist_take(&search->found->redirects, path_join(folder, "commondir"));
    note_runnable(search->found, folder, "config.worktree", false);
    for (size_t i = 0; i < ARRAY_LEN(nested); i++) {
        AUTO_FREE char *path = path_join(folder, nested[i]);

        if (access(path, F_OK) == 0)
            enqueue(search, path, 0, true);
    }
    return true;
}

static unsigned char entry_type(DIR *dir, const struct dirent *entry)
{
    struct stat status;

    if (entry->d_type != DT_UNKNOWN)
        return entry->d_type;
    if (fstatat(dirfd(dir), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return DT_UNKNOWN;
    return IFTODT(status.st_mode);
}

static void note_entry(Search *search, const Folder *folder, const char *name, unsigned char type)
{
    StrList *list = NULL;

    if (text_equal(name, ".") || text_equal(name, ".."))
        return;
    if (text_is_one_of(name, CREDENTIALS))
        list = &search->found->credentials;
    else if (text_is_one_of(name, RUNNABLE) || (text_equal(name, ".git") && type != DT_DIR))
        list = &search->found->runnable;
    else if (type == DT_SOCK && sensitive_is_engine_socket(name))
        list = &search->found->sockets;
    else if (type != DT_DIR || text_is_one_of(name, NOT_SEARCHED))
        return;

    AUTO_FREE char *path = path_join(folder->path, name);

    if (list)
        strlist_add(list, path);
    else if ((folder->is_in_git || text_ends_with(name, ".git")) && note_repository(search, path))
        return;
    else if (folder->depth < SEARCH_DEPTH)
        enqueue(search, path, folder->depth + 1, folder->is_in_git);
}

static void search_folder(Search *search, Folder folder)
{
    AUTO_CLOSE int fd = open_no_links(AT_FDCWD, folder.path, O_RDONLY | O_DIRECTORY, 0);
    AUTO_CLOSEDIR DIR *dir = fd < 0 ? NULL : fdopendir(fd);

    if (dir)
        take_fd(&fd);
    if (is_locked(folder.path, search) || !dir)
        return;
    for (const struct dirent *entry; (entry = readdir(dir));) {
        if (++search->entries > SEARCH_ENTRIES) {
            search->is_complete = false;
            return;
        }
        note_entry(search, &folder, entry->d_name, entry_type(dir, entry));
    }
}

bool sensitive_search(const char *folder, Sensitive *found)
{
    Search search = {.is_complete = true, .found = found};
    AUTO_FREE char *git = path_join(folder, ".git");
    struct stat status;

    /* By name as well, so that the top level holds whatever else the folder is filled with. */
    add_below(&found->credentials, folder, CREDENTIALS);
    note_runnables(found, folder, RUNNABLE);
    if (lstat(git, &status) == 0 && S_ISDIR(status.st_mode))
        note_repository(&search, git);
    else
        note_runnable(found, folder, ".git", true);
    if (!text_ends_with(folder, ".git") || !note_repository(&search, folder))
        enqueue(&search, folder, 0, false);
    for (size_t i = 0; i < search.count; i++) {
        search_folder(&search, search.items[i]);
        free(search.items[i].path);
    }
    free(search.items);
    return search.is_complete;
}

void sensitive_clear(Sensitive *found)
{
    strlist_clear(&found->credentials);
    strlist_clear(&found->runnable);
    strlist_clear(&found->absent);
    strlist_clear(&found->redirects);
    strlist_clear(&found->sockets);
    strlist_clear(&found->locked);
}
