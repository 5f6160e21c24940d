#include "clients/steering.h"

#include <ctype.h>
#include <fcntl.h>
#include <fnmatch.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "policy/options.h"

enum {
    ENV_FILE_MAX_BYTES = 4 << 20, /* As much as a start reads. */
    NAMES_MAX = 20,
};

/* Patterns, in which case does not matter. */
static const char MCPCAGE[] = "LD_* GLIBC_* GCONV_PATH LOCPATH NLSPATH MALLOC_* MCPCAGE_* HOME "
                              "XDG_CONFIG_HOME XDG_DATA_HOME BROWSER";
static const char PROXIES[] = "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY";
static const char TOOLS[] =
    "PATH TMPDIR XDG_* DBUS_* SYSTEMD_* FIREJAIL_* BASH_* DOCKER_* "
    "CONTAINER_* *CONTAINERS_* PODMAN_* BUILDAH_* OCI_RUNTIME "
    "STORAGE_DRIVER STORAGE_OPTS REGISTRY_AUTH_FILE REGISTRIES_CONFIG_PATH "
    "SSH_ASKPASS* GNUPGHOME PASSWORD_STORE_* NPM_CONFIG_* PNPM_* UV_* PIP_* "
    "HOSTALIASES LOCALDOMAIN RES_OPTIONS RESOLV_* LOCALE_ARCHIVE OPENSSL_* "
    "*SSL_CERT_* *CA_BUNDLE *CA_CERTS *CAINFO *_ROOTS_FILE_PATH DENO_CERT";

static bool matches(const char *name, const char *patterns)
{
    AUTO_STRLIST StrList list = {0};

    strlist_split(&list, patterns, " ");
    for (size_t i = 0; i < list.count; i++)
        if (fnmatch(list.items[i], name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

Steering variable_steering(const char *name)
{
    for (const Option *option = options; option < options + option_count; option++)
        if (option->variable && text_equal(option->variable, name))
            return STEERS_MCPCAGE;
    /* With '=' in it, a name would set another variable than it seems to. */
    if (matches(name, MCPCAGE) || strchr(name, '='))
        return STEERS_MCPCAGE;
    return matches(name, PROXIES) || matches(name, TOOLS) ? STEERS_TOOLS : STEERS_NOTHING;
}

bool variable_is_set_inside(const char *name)
{
    return text_equal(name, "PATH") || text_equal(name, "HOME") || text_equal(name, "TMPDIR") ||
           matches(name, PROXIES);
}

/* The client reads the file by rules of its own, so whatever could be a name on any line counts. */
static void add_from_file(const Site *site, StrList *names)
{
    AUTO_FREE char *path = site_path(site, site->entry->env_file);
    AUTO_FREE char *text = NULL;
    AUTO_STRLIST StrList lines = {0};
    size_t size = 0;
    Error err;

    if (!path || file_read(AT_FDCWD, path, ENV_FILE_MAX_BYTES, &text, &size, &err) < 0) {
        if (path && err.code == EFBIG)
            strlist_add(names, "LD_*");
        return;
    }
    for (size_t i = 0; i < size; i++)
        if (!text[i] || !isascii((unsigned char)text[i]))
            text[i] = '\n';
    strlist_split(&lines, text, "\r\n");
    for (size_t i = 0; i < lines.count; i++) {
        char *line = lines.items[i];
        size_t length = strcspn(line, "=:#");

        if (line[length] && line[length] != '#') {
            line[length] = '\0';
            strlist_split(names, line, " \t\v\f\"'");
        }
    }
}

void steering_find(const Site *site, Steering least, StrList *names)
{
    AUTO_STRLIST StrList all = {0};

    entry_list_variables(site->entry, &all);
    if (site->entry->env_file)
        add_from_file(site, &all);
    for (size_t i = 0; i < all.count && names->count < NAMES_MAX; i++)
        if (variable_steering(all.items[i]) >= least)
            strlist_add_once(names, all.items[i]);
}
