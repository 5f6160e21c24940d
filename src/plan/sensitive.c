#include "plan/sensitive.h"

#include <sys/stat.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"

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

bool sensitive_note_runnable(Sensitive *found, const char *folder, const char *name, bool if_absent)
{
    AUTO_FREE char *path = path_join(folder, name);
    struct stat status;
    bool exists = lstat(path, &status) == 0;

    if (exists || (errno != ENOENT && errno != ENOTDIR))
        strlist_add(&found->runnable, path);
    else if (if_absent)
        strlist_add(&found->absent, path);
    return exists;
}

static void note_runnables(Sensitive *found, const char *folder, const char *const *names)
{
    for (; *names; names++)
        sensitive_note_runnable(found, folder, *names, true);
}

void sensitive_add_names(const char *folder, Sensitive *found)
{
    add_below(&found->credentials, folder, CREDENTIALS);
    note_runnables(found, folder, RUNNABLE);
}

void sensitive_add_known(const char *home, Sensitive *found)
{
    sensitive_add_names(home, found);
    add_below(&found->credentials, home, HOME_CREDENTIALS);
    add_below(&found->credentials, "/etc", ETC_CREDENTIALS);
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

void sensitive_clear(Sensitive *found)
{
    strlist_clear(&found->credentials);
    strlist_clear(&found->runnable);
    strlist_clear(&found->absent);
    strlist_clear(&found->redirects);
    strlist_clear(&found->sockets);
    strlist_clear(&found->processes);
    strlist_clear(&found->locked);
}
