#include <stdio.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/strlist.h"
#include "base/text.h"
#include "cli/commands.h"
#include "policy/options.h"

#define STORE_OPTIONS                                                \
    "  --store PATH    the store that the server was started with\n" \
    "  --config FILE   the config file that names the store\n"

#define CLIENT_OPTIONS                                                            \
    "  --client NAME   only this client: claude-desktop, claude-code, cursor,\n"  \
    "                  vscode, windsurf, zed, codex, gemini, cline or opencode\n" \
    "  --file FILE     only this file\n"                                          \
    "  --trust-project take a project's file as your own\n"

#define EDIT_OPTIONS                                      \
    "  --dry-run       show the changes, and make none\n" \
    "  --yes, -y       make them without asking\n"

enum {
    TEXT_COLUMN = 30,
    LINE_WIDTH = 80,
};

typedef struct {
    const char *name;
    const char *summary;
    const char *usage;
    const char *details;
    bool takes_policy;
} CommandHelp;

static const CommandHelp commands[] = {
    {
        .name = "run",
        .summary = "run a server in a sandbox",
        .usage = "mcpcage run [OPTIONS] -- COMMAND [ARG...]\n"
                 "       mcpcage run [OPTIONS] -- docker run [OPTIONS] IMAGE [ARG...]\n"
                 "       mcpcage run [OPTIONS] --image IMAGE\n"
                 "       mcpcage run [OPTIONS] NAME",
        .details = "Runs a command, or the server NAME of the config file, in a sandbox.\n"
                   "Exits with the server's status; 124 after a timeout; 125 if mcpcage refuses\n"
                   "or fails; 126 or 127 if the command cannot be run or found.\n",
        .takes_policy = true,
    },
    {
        .name = "explain",
        .summary = "show what run would do, and why",
        .usage = "mcpcage explain [--json] [OPTIONS] -- COMMAND [ARG...]\n"
                 "       mcpcage explain [--json] [OPTIONS] NAME",
        .details = "Shows the policy that 'run' would use, where each value comes from, and what\n"
                   "enforces it. Runs no server, and changes nothing.\n",
        .takes_policy = true,
    },
    {
        .name = "learn",
        .summary = "run a server, and propose the policy that it needs",
        .usage = "mcpcage learn [OPTIONS] -- COMMAND [ARG...]\n"
                 "       mcpcage learn [OPTIONS] NAME",
        .details = "Does what 'run' does, and records the files and hosts that the server tries.\n"
                   "When it ends, proposes the smallest policy for all its recorded runs.\n\n"
                   "  --save    add that to the config file; asks about anything sensitive\n"
                   "  --show    run nothing: print the proposal for the earlier runs\n"
                   "  --forget  drop the earlier runs first\n",
        .takes_policy = true,
    },
    {
        .name = "import",
        .summary = "turn another sandbox's policy into a config file",
        .usage = "mcpcage import srt|toolhive [--name NAME] FILE",
        .details =
            "Prints a config file for the settings of Anthropic's sandbox runtime, or for a\n"
            "ToolHive permission profile, and lists whatever has no equal.\n\n"
            "  --name NAME  the server's name (default: from the file)\n",
    },
    {
        .name = "check",
        .summary = "validate a config file",
        .usage = "mcpcage check [FILE]",
        .details = "Lists the problems of FILE, or of the config file that 'run' would read.\n"
                   "Exits with 1 if there are any.\n",
    },
    {
        .name = "doctor",
        .summary = "show what this host supports, and how to mend each gap",
        .usage = "mcpcage doctor [OPTIONS]",
        .details = "Starts each back end, and looks at the kernel, the store and the package\n"
                   "managers. Changes nothing. Exits with 1 if servers cannot run confined.\n\n"
                   "  --json          print a JSON object\n"
                   "  --image IMAGE   try the container back end too, with this image\n"
                   "  --engine NAME   and with this engine\n"
                   "  --store PATH    the store to look at\n"
                   "  --config FILE   the config file whose defaults apply\n",
    },
    {
        .name = "selftest",
        .summary = "prove from inside that the sandbox holds",
        .usage = "mcpcage selftest [OPTIONS]",
        .details = "Tries what a hostile server would, against canaries of its own: first\n"
                   "unconfined, then in a sandbox. Exits with 1 if anything gets through that\n"
                   "the back end promises to stop.\n\n"
                   "  --json            print a JSON object\n"
                   "  --isolation TYPE  the back end to test (default: the one that 'run' uses)\n"
                   "  --image IMAGE     for the container back end\n"
                   "  --engine NAME     likewise\n"
                   "  --config FILE     the config file whose defaults choose the back end\n",
    },
    {
        .name = "wrap",
        .summary = "confine the servers in your MCP clients' config files",
        .usage = "mcpcage wrap [OPTIONS] [SERVER]",
        .details = "Puts 'mcpcage run' in front of each server in the files of your clients and\n"
                   "of the project in this folder. Shows each change and its policy, and asks.\n"
                   "\n" CLIENT_OPTIONS EDIT_OPTIONS,
    },
    {
        .name = "unwrap",
        .summary = "undo wrap",
        .usage = "mcpcage unwrap [OPTIONS] [SERVER]",
        .details = "Gives each entry that 'wrap' changed its own command back.\n\n" CLIENT_OPTIONS
                   "  --all           also those that were wrapped by hand\n" EDIT_OPTIONS,
    },
    {
        .name = "status",
        .summary = "show which of your clients' servers are confined, and how tightly",
        .usage = "mcpcage status [OPTIONS] [SERVER]",
        .details = "Lists the servers in your clients' files, each with its policy. Exits with 1\n"
                   "if a file is broken, or a wrapped server would not start.\n\n" CLIENT_OPTIONS
                   "  --check         also exit with 1 if a local server is not confined\n"
                   "  --json          print a JSON array\n",
    },
    {
        .name = "profiles",
        .summary = "list the profiles, or print one",
        .usage = "mcpcage profiles [--json] [NAME]",
        .details = "Lists the profiles, and whether each was tested with its real server.\n"
                   "With a NAME, prints that profile's file.\n",
    },
    {
        .name = "serve",
        .summary = "serve the config file's servers over Streamable HTTP",
        .usage = "mcpcage serve [OPTIONS] [NAME...]",
        .details =
            "Serves each server of the config file, or the named ones, at /mcp/NAME. Each\n"
            "session gets a sandbox of its own. SIGHUP reloads the file, and SIGTERM drains.\n\n"
            "  --listen HOST:PORT     where to listen (default: 127.0.0.1:3100)\n"
            "  --token-file FILE      the bearer token (default: MCPCAGE_TOKEN, or else one\n"
            "                         that is made and kept in the store)\n"
            "  --no-auth              ask for no token\n"
            "  --accept-host NAME     a name that clients may use for this host\n"
            "  --accept-origin URL    a web origin whose pages may call\n"
            "  --sessions-only        refuse stateless requests, which share a sandbox\n"
            "  --max-sessions N       (default: 256)\n"
            "  --max-connections N    (default: 1024)\n"
            "  --max-body SIZE        of a request (default: 4M)\n"
            "  --max-reply SIZE       of a server's message (default: 16M)\n"
            "  --idle-timeout TIME    ends an unused session (default: 10m)\n"
            "  --client-timeout TIME  drops a slow client (default: 30s)\n"
            "  --drain-timeout TIME   for running requests to finish (default: 8s)\n"
            "  --config FILE, --store PATH, --verbose   as for 'run'\n",
    },
    {
        .name = "health",
        .summary = "ask a gateway whether it is well",
        .usage = "mcpcage health [URL]",
        .details = "Exits with 0 if URL answers 200 within 5 seconds, and else with 1.\n"
                   "The default is http://127.0.0.1:3100/health.\n",
    },
    {
        .name = "export",
        .summary = "write the policy for Docker, Compose or Kubernetes",
        .usage = "mcpcage export dockerfile|seccomp [OPTIONS] [NAME]\n"
                 "       mcpcage export compose|kubernetes [OPTIONS] [NAME...]\n"
                 "       mcpcage export TARGET [OPTIONS] -- COMMAND [ARG...]",
        .details =
            "Prints a Dockerfile, a Compose file, Kubernetes manifests or an OCI seccomp\n"
            "profile. Secrets are named, never written. A rule that the target cannot hold\n"
            "is an error. Takes the options of 'mcpcage run' too, and no MCP_* variables.\n\n"
            "  --output FILE      write there, and only if all goes well\n"
            "  --allow-weaker     accept the weaker form of such a rule, with a comment\n"
            "  --not-secret NAME  write this variable's value out; 'args' for arguments\n"
            "  --registry PREFIX  where the images are (default: localhost, never pulled)\n"
            "  --tag TAG          the servers' images' tag (default: latest)\n"
            "  --source FOLDER    dockerfile: the project that a script belongs to\n",
    },
    {
        .name = "install",
        .summary = "install a server's package, without running it",
        .usage = "mcpcage install [--json] [OPTIONS] -- COMMAND [ARG...]\n"
                 "       mcpcage install [--json] [OPTIONS] NAME",
        .details = "Does what the first 'run' of an npx, pnpm dlx or uvx line does: installs the\n"
                   "package, and pins the server to that version.\n",
        .takes_policy = true,
    },
    {
        .name = "update",
        .summary = "move a server to the newest version of its package",
        .usage = "mcpcage update [--json] [OPTIONS] -- COMMAND [ARG...]\n"
                 "       mcpcage update [--json] [OPTIONS] NAME",
        .details = "Installs the newest versions that the line allows, and shows the old and the\n"
                   "new. A running copy keeps its own. If it fails, the pin stays as it is.\n",
        .takes_policy = true,
    },
    {
        .name = "store",
        .summary = "list the installed packages, or remove the unused ones",
        .usage = "mcpcage store list [OPTIONS]\n"
                 "       mcpcage store prune [OPTIONS]",
        .details =
            "'prune' removes each install that no server is pinned to or runs.\n\n"
            "  --json          print a JSON array\n"
            "  --dry-run       prune: only say what would go\n"
            "  --caches        prune: remove the store's download caches too\n" STORE_OPTIONS,
    },
    {
        .name = "reset",
        .summary = "remove all that a server has stored",
        .usage = "mcpcage reset [OPTIONS] NAME",
        .details = "Removes the home, workspace, OAuth tokens, tool pins and package pin of the\n"
                   "server NAME, and keeps its log. Refuses while it runs.\n\n" STORE_OPTIONS,
    },
    {
        .name = "ps",
        .summary = "list the running servers, and their use of each limit",
        .usage = "mcpcage ps [OPTIONS]",
        .details = "Lists the running servers, with their use and peak beside each limit.\n\n"
                   "  --json          print a JSON array\n" STORE_OPTIONS,
    },
    {
        .name = "stop",
        .summary = "end a running server",
        .usage = "mcpcage stop [OPTIONS] NAME",
        .details = "Ends every running copy of the server NAME, and waits until they are "
                   "gone.\n\n" STORE_OPTIONS,
    },
    {
        .name = "logs",
        .summary = "show what happened to a server",
        .usage = "mcpcage logs [OPTIONS] NAME",
        .details = "Shows the events of the server NAME, oldest first.\n\n"
                   "  --denied        only what was blocked\n"
                   "  --follow        keep showing new events\n"
                   "  --json          print one JSON object for each line\n" STORE_OPTIONS,
    },
    {
        .name = "tools",
        .summary = "list a server's pinned tools, or approve those that changed",
        .usage = "mcpcage tools list [OPTIONS] NAME\n"
                 "       mcpcage tools approve [OPTIONS] NAME",
        .details = "'list' shows the tools that --pin-tools has recorded for the server NAME.\n"
                   "'approve' shows how each one that is held back differs, and pins it.\n\n"
                   "  --json          list: print a JSON array, with the definitions\n"
                   "  --tool TOOL     approve: only this one\n"
                   "  --yes           approve: do not ask, even on a terminal\n"
                   "  --dry-run       approve: only show\n" STORE_OPTIONS,
    },
};

static void print_general(void)
{
    printf("mcpcage runs an MCP server in a sandbox, where it can touch only what it was given.\n\n"
           "Usage: mcpcage COMMAND [ARGUMENTS]\n\nCommands:\n");
    for (size_t i = 0; i < ARRAY_LEN(commands); i++)
        printf("  %-9s %s\n", commands[i].name, commands[i].summary);
    printf("\nExample:\n"
           "  mcpcage run --write ~/notes -- \\\n"
           "      npx -y @modelcontextprotocol/server-filesystem ~/notes\n\n"
           "'mcpcage COMMAND --help' lists a command's options, and --version the version.\n");
}

static char *describe(const Option *option)
{
    AUTO_STRLIST StrList parts = {0};

    strlist_add(&parts, option->help);
    for (size_t i = 0; option->choices && option->choices[i]; i++)
        strlist_addf(&parts, "%s%s",
                     i == 0                   ? ": "
                     : option->choices[i + 1] ? ", "
                                              : " or ",
                     option->choices[i]);
    if (option->initial && option->argument)
        strlist_addf(&parts, " (default: %s)", option->initial);
    if (option->variable)
        strlist_addf(&parts, " [%s]", option->variable);
    return strlist_join(&parts, "");
}

static void print_option(const Option *option)
{
    AUTO_FREE char *text = describe(option);
    AUTO_STRLIST StrList words = {0};
    int column = printf("  %s %s", option->flag, option->argument ? option->argument : "");

    strlist_split(&words, text, " ");
    for (size_t i = 0; i < words.count; i++) {
        if (column + 1 + (int)strlen(words.items[i]) > LINE_WIDTH) {
            printf("\n");
            column = 0;
        }
        column +=
            printf("%*s%s", column < TEXT_COLUMN ? TEXT_COLUMN - column : 1, "", words.items[i]);
    }
    printf("\n");
}

static void print_options(void)
{
    static const char *const sections[][2] = {
        {"filesystem.", "Files"},  {"network.", "Network"},      {"limits.", "Limits"},
        {"timeouts.", "Timeouts"}, {"seccomp.", "System calls"}, {"tools.", "Tools"},
        {"install.", "Packages"},
    };
    size_t next = 0;

    printf("\nGeneral:\n");
    for (const Option *option = options; option < options + option_count; option++) {
        if (next < ARRAY_LEN(sections) && text_starts_with(option->key, sections[next][0]))
            printf("\n%s:\n", sections[next++][1]);
        if (option->flag && option->help)
            print_option(option);
    }
    printf("\nRepeat an option to give it several values. A SIZE is like 512M or 1.5G, and a\n"
           "TIME like 500ms, 10s or 5m; 'unlimited' lifts a limit or a timeout.\n"
           "A name in [ ] is an environment variable for the option.\n");
}

void help_print(const char *command)
{
    for (size_t i = 0; command && i < ARRAY_LEN(commands); i++) {
        if (!text_equal(command, commands[i].name))
            continue;
        printf("Usage: %s\n\n%s", commands[i].usage, commands[i].details);
        if (commands[i].takes_policy)
            print_options();
        return;
    }
    print_general();
}
