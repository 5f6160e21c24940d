#include "policy/options.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "policy/isolation.h"
#include "policy/policy.h"

#define FIELD(member) offsetof(Policy, member)

static const char *const network_modes[] = {"full", "none", "partial", NULL};
static const char *const pulls[] = {"missing", "always", "never", NULL};
static const char *const install_networks[] = {"public", "none", NULL};
static const char *const enforcements[] = {"best", "kernel", "watchdog", NULL};

/* Within a level, options apply in this order, so that `env` beats `envFile`. */
/* clang-format off */
const Option options[] = {
    {.key = "name", .flag = "--name", .argument = "NAME", .kind = KIND_NAME,
     .traits = OPTION_NO_KEY, .offset = FIELD(name),
     .help = "the server's name, which picks its state and its config entry"},
    {.key = "command", .kind = KIND_COMMAND, .offset = FIELD(command),
     .help = "the program to run"},
    {.key = "args", .kind = KIND_ARGS, .traits = OPTION_REPLACES, .offset = FIELD(args),
     .help = "the program's arguments"},
    {.key = "cwd", .flag = "--cwd", .argument = "PATH", .kind = KIND_PATH,
     .traits = OPTION_FOLDER, .offset = FIELD(cwd), .help = "the folder that the server starts in"},
    {.key = "profile", .flag = "--profile", .argument = "NAME", .kind = KIND_PROFILE,
     .offset = FIELD(profile), .initial = "default",
     .help = "a set of defaults; 'mcpcage profiles' lists them"},
    {.key = "isolation.type", .flag = "--isolation", .argument = "TYPE",
     .variable = "MCP_ISOLATION_TYPE", .kind = KIND_CHOICE, .offset = FIELD(isolation.type),
     .initial = "bubblewrap", .choices = ISOLATION_NAMES, .help = "what builds the sandbox"},
    {.key = "isolation.fallback", .flag = "--fallback", .argument = "TYPES",
     .variable = "MCP_ISOLATION_FALLBACK", .kind = KIND_WORDS, .traits = OPTION_REPLACES,
     .offset = FIELD(isolation.fallback), .initial = "firejail,landlock",
     .choices = ISOLATION_NAMES, .help = "what to try where the back end fails; none tries nothing"},
    {.key = "isolation.image", .flag = "--image", .argument = "IMAGE", .kind = KIND_TEXT,
     .offset = FIELD(isolation.image), .help = "run in a container of this image"},
    {.key = "isolation.engine", .flag = "--engine", .argument = "ENGINE", .kind = KIND_CHOICE,
     .offset = FIELD(isolation.engine), .initial = "auto", .choices = ENGINE_NAMES,
     .help = "what runs the container"},
    {.key = "isolation.pull", .flag = "--pull", .argument = "WHEN", .kind = KIND_CHOICE,
     .offset = FIELD(isolation.pull), .initial = "missing", .choices = pulls,
     .help = "when to download the image"},
    {.key = "isolation.platform", .flag = "--platform", .argument = "OS/ARCH", .kind = KIND_TEXT,
     .offset = FIELD(isolation.platform), .help = "which variant of the image to use"},
    {.key = "applySandboxing", .kind = KIND_BOOL, .offset = FIELD(isolation.applies),
     .initial = "true"},
    {.key = "user", .flag = "--user", .argument = "UID[:GID]", .kind = KIND_USER,
     .offset = FIELD(user), .help = "run as this host user; needs root"},
    {.key = "hostname", .flag = "--hostname", .argument = "NAME", .kind = KIND_HOSTNAME,
     .offset = FIELD(hostname), .initial = "mcp-sandbox", .help = "the host name inside"},
    {.key = "envFile", .flag = "--env-file", .argument = "FILE", .kind = KIND_ENV_FILES,
     .offset = FIELD(env), .help = "set the variables of a file of NAME=VALUE lines"},
    {.key = "env", .flag = "--env", .argument = "NAME[=VALUE]", .kind = KIND_ENV,
     .offset = FIELD(env), .help = "pass on a variable, or set it"},
    {.key = "capabilities", .flag = "--cap-add", .argument = "NAME", .kind = KIND_CAPABILITIES,
     .offset = FIELD(bind_low_ports),
     .help = "only NET_BIND_SERVICE, to listen on a low port inside"},
    {.key = "requiresOAuth", .flag = "--oauth", .kind = KIND_BOOL, .offset = FIELD(requires_oauth),
     .initial = "false", .help = "give it a token folder, and let it ask for a browser"},
    {.key = "openBrowser", .flag = "--no-browser", .kind = KIND_BOOL, .traits = OPTION_INVERTED,
     .offset = FIELD(opens_browser), .initial = "true",
     .help = "only show a login link, and never open it"},
    {.key = "allowUnsafe", .flag = "--allow-unsafe", .kind = KIND_BOOL,
     .offset = FIELD(allow_unsafe), .initial = "false",
     .help = "accept grants that let a server take over the host"},
    {.key = "config", .flag = "--config", .argument = "FILE", .variable = "MCPCAGE_CONFIG",
     .kind = KIND_PATH, .traits = OPTION_NO_KEY, .offset = FIELD(config_file),
     .help = "the config file"},
    {.key = "store", .flag = "--store", .argument = "PATH", .variable = "MCP_PACKAGE_STORE_DIR",
     .kind = KIND_PATH, .traits = OPTION_NO_KEY | OPTION_FOLDER, .offset = FIELD(store),
     .help = "where servers' state and logs are kept"},
    {.key = "verbose", .flag = "--verbose", .variable = "MCP_SANDBOX_VERBOSE", .kind = KIND_BOOL,
     .traits = OPTION_NO_KEY, .offset = FIELD(verbose), .initial = "false",
     .help = "show each step on standard error"},

    {.key = "filesystem.read", .flag = "--read", .argument = "PATH", .kind = KIND_PATHS,
     .traits = OPTION_GRANT | OPTION_TAKES_TARGET, .offset = FIELD(filesystem.read),
     .help = "let the server read a file or folder"},
    {.key = "filesystem.write", .flag = "--write", .argument = "PATH", .kind = KIND_PATHS,
     .traits = OPTION_GRANT | OPTION_TAKES_TARGET, .offset = FIELD(filesystem.write),
     .help = "let it read and write a file or folder"},
    {.key = "filesystem.hide", .flag = "--hide", .argument = "PATH", .kind = KIND_PATHS,
     .traits = OPTION_GRANT, .offset = FIELD(filesystem.hide),
     .help = "hide a path inside a grant"},
    {.key = "filesystem.sockets", .flag = "--socket", .argument = "PATH", .kind = KIND_PATHS,
     .traits = OPTION_GRANT, .offset = FIELD(filesystem.sockets),
     .help = "let it connect to a unix socket"},
    {.key = "filesystem.workspace", .flag = "--workspace", .argument = "PATH", .kind = KIND_PATH,
     .traits = OPTION_GRANT | OPTION_FOLDER, .offset = FIELD(filesystem.workspace),
     .help = "the folder to show as /workspace"},
    {.key = "filesystem.tmpSize", .flag = "--tmp-size", .argument = "SIZE", .kind = KIND_SIZE,
     .offset = FIELD(filesystem.tmp_size), .initial = "256M",
     .help = "the size of its private /tmp"},
    {.key = "filesystem.fuse", .flag = "--fuse", .kind = KIND_BOOL,
     .offset = FIELD(filesystem.fuse), .initial = "false",
     .help = "let it mount FUSE file systems that only it sees"},

    {.key = "network.mode", .flag = "--net", .argument = "MODE",
     .variable = "MCP_ENABLE_NETWORK_ISOLATION", .kind = KIND_CHOICE, .offset = FIELD(network.mode),
     .initial = "full", .choices = network_modes, .help = "its network"},
    {.key = "network.allowedHosts", .flag = "--allow-host", .argument = "RULE", .kind = KIND_HOSTS,
     .offset = FIELD(network.allowed_hosts),
     .help = "allow a name, *.name, *, address or range, with an optional :PORT"},
    {.key = "network.deniedHosts", .flag = "--deny-host", .argument = "RULE", .kind = KIND_HOSTS,
     .offset = FIELD(network.denied_hosts), .help = "refuse a host, whatever allows it"},
    {.key = "network.allowedPorts", .flag = "--allow-port", .argument = "PORT", .kind = KIND_PORTS,
     .traits = OPTION_REPLACES, .offset = FIELD(network.allowed_ports), .initial = "80,443",
     .help = "the ports of rules that name none"},
    {.key = "network.denyLocal", .flag = "--allow-local", .kind = KIND_BOOL,
     .traits = OPTION_INVERTED, .offset = FIELD(network.deny_local), .initial = "true",
     .help = "let allowed hosts have loopback and private addresses"},
    {.key = "network.publish", .flag = "--publish", .argument = "PORT", .kind = KIND_PORTS,
     .offset = FIELD(network.publish),
     .help = "make a port inside reachable on the host's loopback"},

    {.key = "limits.cpus", .flag = "--cpus", .argument = "CORES", .variable = "MCP_CPU_CORES_MAX",
     .kind = KIND_CPUS, .offset = FIELD(limits.millicpus), .initial = "0.5",
     .help = "processor time"},
    {.key = "limits.memory", .flag = "--memory", .argument = "SIZE",
     .variable = "MCP_MEMORY_MAX_MB", .variable_unit = "M", .kind = KIND_SIZE,
     .offset = FIELD(limits.memory), .initial = "512M", .help = "memory"},
    {.key = "limits.memoryReservation", .flag = "--memory-reservation", .argument = "SIZE",
     .kind = KIND_SIZE, .traits = OPTION_MAY_BE_ZERO, .offset = FIELD(limits.memory_reservation),
     .help = "memory that it keeps when the host runs short"},
    {.key = "limits.swap", .flag = "--swap", .argument = "SIZE", .kind = KIND_SIZE,
     .traits = OPTION_MAY_BE_ZERO, .offset = FIELD(limits.swap), .initial = "0",
     .help = "swap, on top of memory"},
    {.key = "limits.ioRead", .flag = "--io-read", .argument = "SIZE",
     .variable = "MCP_IO_READ_MBPS", .variable_unit = "M", .kind = KIND_RATE,
     .offset = FIELD(limits.io_read), .initial = "10M", .help = "disk reads per second"},
    {.key = "limits.ioWrite", .flag = "--io-write", .argument = "SIZE",
     .variable = "MCP_IO_WRITE_MBPS", .variable_unit = "M", .kind = KIND_RATE,
     .offset = FIELD(limits.io_write), .initial = "5M", .help = "disk writes per second"},
    {.key = "limits.pids", .flag = "--pids", .argument = "COUNT", .kind = KIND_COUNT,
     .offset = FIELD(limits.pids), .initial = "512", .most = 1UL << 22,
     .help = "processes and threads"},
    {.key = "limits.openFiles", .flag = "--open-files", .argument = "COUNT", .kind = KIND_COUNT,
     .offset = FIELD(limits.open_files), .initial = "1024", .most = 1UL << 30,
     .help = "open files of each process"},
    {.key = "limits.nice", .flag = "--nice", .argument = "0..19", .kind = KIND_NICE,
     .offset = FIELD(limits.nice), .initial = "10", .help = "how readily it yields the processor"},
    {.key = "limits.enforcement", .flag = "--enforcement", .argument = "HOW", .kind = KIND_CHOICE,
     .offset = FIELD(limits.enforcement), .initial = "best", .choices = enforcements,
     .help = "what holds the limits"},

    {.key = "timeouts.startup", .flag = "--startup-timeout", .argument = "TIME",
     .variable = "MCP_STARTUP_TIMEOUT_MS", .variable_unit = "ms", .kind = KIND_DURATION,
     .offset = FIELD(timeouts.startup_ms), .initial = "10s",
     .help = "time for the first reply; a container gets 30s and an npx or uvx line 2m unless it is set"},
    {.key = "timeouts.request", .flag = "--request-timeout", .argument = "TIME",
     .kind = KIND_DURATION, .offset = FIELD(timeouts.request_ms), .initial = "5m",
     .help = "time for each later reply"},
    {.key = "timeouts.login", .flag = "--login-timeout", .argument = "TIME", .kind = KIND_DURATION,
     .offset = FIELD(timeouts.login_ms), .initial = "5m",
     .help = "time for you to log in, with --oauth"},
    {.key = "timeouts.lifetime", .flag = "--timeout", .argument = "TIME",
     .variable = "MCP_PROCESS_TIMEOUT_MS", .variable_unit = "ms", .kind = KIND_DURATION,
     .offset = FIELD(timeouts.lifetime_ms), .initial = "unlimited", .help = "time for the whole run"},

    {.key = "seccomp.allow", .flag = "--seccomp-allow", .argument = "CALL", .kind = KIND_WORDS,
     .offset = FIELD(seccomp.allow), .help = "allow a system call"},
    {.key = "seccomp.deny", .flag = "--seccomp-deny", .argument = "CALL", .kind = KIND_WORDS,
     .offset = FIELD(seccomp.deny), .help = "refuse a system call"},
    {.key = "seccomp.profile", .flag = "--seccomp-profile", .argument = "FILE", .kind = KIND_PATH,
     .offset = FIELD(seccomp.profile), .help = "an OCI seccomp profile to use"},

    {.key = "tools.allow", .flag = "--allow-tool", .argument = "GLOB", .kind = KIND_WORDS,
     .traits = OPTION_REPLACES | OPTION_KEEPS_SPACES, .offset = FIELD(tools.allow),
     .help = "offer only the tools that match"},
    {.key = "tools.deny", .flag = "--deny-tool", .argument = "GLOB", .kind = KIND_WORDS,
     .traits = OPTION_KEEPS_SPACES, .offset = FIELD(tools.deny),
     .help = "leave out the tools that match, whatever allows them"},
    {.key = "tools.pin", .flag = "--pin-tools", .kind = KIND_BOOL, .offset = FIELD(tools.pin),
     .initial = "false", .help = "hold back a tool that is new or has changed, until it is approved"},

    {.key = "install.asTyped", .flag = "--as-typed", .kind = KIND_BOOL,
     .offset = FIELD(install.as_typed), .initial = "false",
     .help = "run npx, pnpm dlx or uvx itself, in place of an install"},
    {.key = "install.network", .flag = "--install-net", .argument = "MODE", .kind = KIND_CHOICE,
     .offset = FIELD(install.network), .initial = "public", .choices = install_networks,
     .help = "the hosts that install scripts and builds can reach"},
    {.key = "install.timeout", .flag = "--install-timeout", .argument = "TIME",
     .kind = KIND_DURATION, .offset = FIELD(install.timeout_ms), .initial = "15m",
     .help = "time for a whole install"},
    {.key = "pnpmStore", .variable = "MCP_PNPM_STORE_DIR", .kind = KIND_PATH,
     .traits = OPTION_NO_KEY, .offset = FIELD(install.pnpm_store)},
    {.key = "uvCache", .variable = "MCP_UV_CACHE_DIR", .kind = KIND_PATH,
     .traits = OPTION_NO_KEY, .offset = FIELD(install.uv_cache)},
};
/* clang-format on */

const size_t option_count = ARRAY_LEN(options);

const Option *option_by_key(const char *key)
{
    for (size_t i = 0; i < option_count; i++)
        if (text_equal(options[i].key, key))
            return &options[i];
    return NULL;
}

const Option *option_by_flag(const char *flag)
{
    for (size_t i = 0; i < option_count; i++)
        if (options[i].flag && text_equal(options[i].flag, flag))
            return &options[i];
    return NULL;
}

char *option_key_meaning(const Option *option)
{
    if (!option->help) /* Of the keys, only applySandboxing has none. */
        return xstrdup("False is another spelling of isolation.type: none.");

    char *text =
        xasprintf("%s%s.%s%s%s", option->traits & OPTION_INVERTED ? "if false: " : "", option->help,
                  option->flag ? " Its flag is " : "", option->flag ?: "", option->flag ? "." : "");

    text[0] = (char)toupper((unsigned char)text[0]);
    return text;
}
