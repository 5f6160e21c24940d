#include "cli/command_table.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "cli/commands.h"

/* clang-format off */
#define FLAGS(...) (const CommandFlag[]){__VA_ARGS__, {0}}
#define NO_FLAGS (const CommandFlag[]){{0}}
#define SWITCH(name, text) {.flag = (name), .help = (text)}
#define VALUE(name, value, offered, text) \
    {.flag = (name), .argument = (value), .help = (text), .offer = (offered)}

#define STORE_FLAGS                                                                        \
    VALUE("--store", "PATH", OFFER_FOLDERS, "the store that the server was started with"), \
    VALUE("--config", "FILE", OFFER_FILES, "the config file that names the store")

#define CLIENT_FLAGS                                              \
    VALUE("--client", "NAME", OFFER_CLIENTS, "only this client"), \
    VALUE("--file", "FILE", OFFER_FILES, "only this file"),       \
    SWITCH("--trust-project", "take a project's file as your own")

#define EDIT_FLAGS                                          \
    SWITCH("--dry-run", "show the changes, and make none"), \
    {.flag = "--yes", .alias = "-y", .help = "make them without asking"}

const CommandInfo command_table[] = {
    {
        .name = "run",
        .run = command_run,
        .summary = "run a server in a sandbox",
        .usage = "run [OPTIONS] -- COMMAND [ARG...]\n"
                 "run [OPTIONS] -- docker run [OPTIONS] IMAGE [ARG...]\n"
                 "run [OPTIONS] --image IMAGE\n"
                 "run [OPTIONS] NAME",
        .details = "Runs a command, or the server NAME of the config file, in a sandbox. Exits "
                   "with the server's status; 124 after a timeout; 125 if mcpcage refuses or "
                   "fails; 126 or 127 if the command cannot be run or found.",
        .flags = NO_FLAGS,
        .operand = OFFER_CONFIGURED,
        .takes_policy = true,
    },
    {
        .name = "explain",
        .run = command_explain,
        .summary = "show what run would do, and why",
        .usage = "explain [--json] [OPTIONS] -- COMMAND [ARG...]\n"
                 "explain [--json] [OPTIONS] NAME",
        .details = "Shows the policy that 'run' would use, where each value comes from, and what "
                   "enforces it. Runs no server, and changes nothing.",
        .flags = FLAGS(SWITCH("--json", "print a JSON object")),
        .operand = OFFER_CONFIGURED,
        .takes_policy = true,
    },
    {
        .name = "learn",
        .run = command_learn,
        .summary = "run a server, and propose the policy that it needs",
        .usage = "learn [OPTIONS] -- COMMAND [ARG...]\n"
                 "learn [OPTIONS] NAME",
        .details = "Does what 'run' does, and records the files and hosts that the server tries. "
                   "When it ends, proposes the smallest policy for all its recorded runs.",
        .flags = FLAGS(
            SWITCH("--save", "add that to the config file; asks about anything sensitive"),
            SWITCH("--show", "run nothing: print the proposal for the earlier runs"),
            SWITCH("--forget", "drop the earlier runs first")),
        .operand = OFFER_CONFIGURED,
        .takes_policy = true,
    },
    {
        .name = "import",
        .run = command_import,
        .summary = "turn another sandbox's policy into a config file",
        .usage = "import srt|toolhive [--name NAME] FILE",
        .details = "Prints a config file for the settings of Anthropic's sandbox runtime, or for a "
                   "ToolHive permission profile, and lists whatever has no equal.",
        .verbs = "srt toolhive",
        .flags = FLAGS(
            VALUE("--name", "NAME", OFFER_NOTHING, "the server's name (default: from the file)")),
        .operand = OFFER_FILES,
    },
    {
        .name = "check",
        .run = command_check,
        .summary = "validate a config file",
        .usage = "check [FILE]",
        .details = "Lists the problems of FILE, or of the config file that 'run' would read. Exits "
                   "with 1 if there are any.",
        .flags = FLAGS(VALUE("--config", "FILE", OFFER_FILES, "another way to name the file")),
        .operand = OFFER_FILES,
    },
    {
        .name = "doctor",
        .run = command_doctor,
        .summary = "show what this host supports, and how to mend each gap",
        .usage = "doctor [OPTIONS]",
        .details = "Starts each back end, and looks at the kernel, the store and the package "
                   "managers. Changes nothing. Exits with 1 if servers cannot run confined.",
        .flags = FLAGS(
            SWITCH("--json", "print a JSON object"),
            VALUE("--image", "IMAGE", OFFER_NOTHING,
                  "try the container back end too, with this image"),
            VALUE("--engine", "NAME", OFFER_ENGINES, "the engine to try it with"),
            VALUE("--store", "PATH", OFFER_FOLDERS, "the store to look at"),
            VALUE("--config", "FILE", OFFER_FILES, "the config file whose defaults apply")),
    },
    {
        .name = "selftest",
        .run = command_selftest,
        .summary = "prove from inside that the sandbox holds",
        .usage = "selftest [OPTIONS]",
        .details = "Tries what a hostile server would, against canaries of its own: first "
                   "unconfined, then in a sandbox. Exits with 1 if anything gets through that the "
                   "back end promises to stop.",
        .flags = FLAGS(
            SWITCH("--json", "print a JSON object"),
            VALUE("--isolation", "TYPE", OFFER_BACK_ENDS,
                  "the back end to test (default: the one that 'run' uses)"),
            VALUE("--image", "IMAGE", OFFER_NOTHING, "the image for the container back end"),
            VALUE("--engine", "NAME", OFFER_ENGINES, "the engine for the container back end"),
            VALUE("--config", "FILE", OFFER_FILES,
                  "the config file whose defaults choose the back end")),
    },
    {
        .name = "wrap",
        .run = command_wrap,
        .summary = "confine the servers in your MCP clients' config files",
        .usage = "wrap [OPTIONS] [SERVER]",
        .details = "Puts 'mcpcage run' in front of each server in the files of your clients and of "
                   "the project in this folder. Shows each change and its policy, and asks.",
        .flags = FLAGS(CLIENT_FLAGS, EDIT_FLAGS),
    },
    {
        .name = "unwrap",
        .run = command_unwrap,
        .summary = "undo wrap",
        .usage = "unwrap [OPTIONS] [SERVER]",
        .details = "Gives each entry that 'wrap' changed its own command back.",
        .flags = FLAGS(
            CLIENT_FLAGS, SWITCH("--all", "also those that were wrapped by hand"), EDIT_FLAGS),
    },
    {
        .name = "status",
        .run = command_status,
        .summary = "show which of your clients' servers are confined, and how tightly",
        .usage = "status [OPTIONS] [SERVER]",
        .details = "Lists the servers in your clients' files, each with its policy. Exits with 1 "
                   "if a file is broken, or a wrapped server would not start.",
        .flags = FLAGS(
            CLIENT_FLAGS,
            SWITCH("--check", "also exit with 1 if a local server is not confined"),
            SWITCH("--json", "print a JSON array")),
    },
    {
        .name = "profiles",
        .run = command_profiles,
        .summary = "list the profiles, or print one",
        .usage = "profiles [--json] [NAME]",
        .details = "Lists the profiles, and whether each was tested with its real server. With a "
                   "NAME, prints that profile's file.",
        .flags = FLAGS(SWITCH("--json", "print JSON")),
        .operand = OFFER_PROFILES,
    },
    {
        .name = "serve",
        .run = command_serve,
        .summary = "serve the config file's servers over Streamable HTTP",
        .usage = "serve [OPTIONS] [NAME...]",
        .details = "Serves each server of the config file, or the named ones, at /mcp/NAME. Each "
                   "session gets a sandbox of its own. SIGHUP reloads the file, and SIGTERM "
                   "drains.",
        .flags = FLAGS(
            VALUE("--listen", "HOST:PORT", OFFER_NOTHING,
                  "where to listen (default: 127.0.0.1:3100)"),
            VALUE("--token-file", "FILE", OFFER_FILES,
                  "the bearer token (default: MCPCAGE_TOKEN, or else one that is made and kept in "
                  "the store)"),
            SWITCH("--no-auth", "ask for no token"),
            VALUE("--accept-host", "NAME", OFFER_NOTHING,
                  "a name that clients may use for this host"),
            VALUE("--accept-origin", "URL", OFFER_NOTHING, "a web origin whose pages may call"),
            SWITCH("--sessions-only", "refuse stateless requests, which share a sandbox"),
            VALUE("--max-sessions", "N", OFFER_NOTHING, "sessions at once (default: 256)"),
            VALUE("--max-connections", "N", OFFER_NOTHING, "connections at once (default: 1024)"),
            VALUE("--max-body", "SIZE", OFFER_NOTHING, "of a request (default: 4M)"),
            VALUE("--max-reply", "SIZE", OFFER_NOTHING, "of a server's message (default: 16M)"),
            VALUE("--idle-timeout", "TIME", OFFER_NOTHING, "ends an unused session (default: 10m)"),
            VALUE("--client-timeout", "TIME", OFFER_NOTHING, "drops a slow client (default: 30s)"),
            VALUE("--drain-timeout", "TIME", OFFER_NOTHING,
                  "for running requests to finish (default: 8s)"),
            VALUE("--config", "FILE", OFFER_FILES, "the config file"),
            VALUE("--store", "PATH", OFFER_FOLDERS, "where servers' state and logs are kept"),
            SWITCH("--verbose", "show each step on standard error")),
        .operand = OFFER_CONFIGURED,
        .takes_many = true,
    },
    {
        .name = "health",
        .run = command_health,
        .summary = "ask a gateway whether it is well",
        .usage = "health [URL]",
        .details = "Exits with 0 if URL answers 200 within 5 seconds, and else with 1. The default "
                   "is http://127.0.0.1:3100/health.",
        .flags = NO_FLAGS,
    },
    {
        .name = "export",
        .run = command_export,
        .summary = "write the policy for Docker, Compose or Kubernetes",
        .usage = "export dockerfile|seccomp [OPTIONS] [NAME]\n"
                 "export compose|kubernetes [OPTIONS] [NAME...]\n"
                 "export TARGET [OPTIONS] -- COMMAND [ARG...]",
        .details = "Prints a Dockerfile, a Compose file, Kubernetes manifests or an OCI seccomp "
                   "profile. Secrets are named, never written. A rule that the target cannot hold "
                   "is an error. Takes the options of 'mcpcage run' too, and no MCP_* variables.",
        .verbs = "dockerfile compose kubernetes seccomp",
        .flags = FLAGS(
            VALUE("--output", "FILE", OFFER_FILES, "write there, and only if all goes well"),
            SWITCH("--allow-weaker", "accept the weaker form of such a rule, with a comment"),
            VALUE("--not-secret", "NAME", OFFER_NOTHING,
                  "write this variable's value out; 'args' for arguments"),
            VALUE("--registry", "PREFIX", OFFER_NOTHING,
                  "where the images are (default: localhost, never pulled)"),
            VALUE("--tag", "TAG", OFFER_NOTHING, "the servers' images' tag (default: latest)"),
            VALUE("--source", "FOLDER", OFFER_FOLDERS,
                  "dockerfile: the project that a script belongs to")),
        .operand = OFFER_CONFIGURED,
        .takes_many = true,
        .takes_policy = true,
    },
    {
        .name = "install",
        .run = command_install,
        .summary = "install a server's package, without running it",
        .usage = "install [--json] [OPTIONS] -- COMMAND [ARG...]\n"
                 "install [--json] [OPTIONS] NAME",
        .details = "Does what the first 'run' of an npx, pnpm dlx or uvx line does: installs the "
                   "package, and pins the server to that version.",
        .flags = FLAGS(SWITCH("--json", "print a JSON object")),
        .operand = OFFER_CONFIGURED,
        .takes_policy = true,
    },
    {
        .name = "update",
        .run = command_update,
        .summary = "move a server to the newest version of its package",
        .usage = "update [--json] [OPTIONS] -- COMMAND [ARG...]\n"
                 "update [--json] [OPTIONS] NAME",
        .details = "Installs the newest versions that the line allows, and shows the old and the "
                   "new. A running copy keeps its own. If it fails, the pin stays as it is.",
        .flags = FLAGS(SWITCH("--json", "print a JSON object")),
        .operand = OFFER_CONFIGURED,
        .takes_policy = true,
    },
    {
        .name = "store",
        .run = command_store,
        .summary = "list the installed packages, or remove the unused ones",
        .usage = "store list [OPTIONS]\n"
                 "store prune [OPTIONS]",
        .details = "'prune' removes each install that no server is pinned to or runs.",
        .verbs = "list prune",
        .flags = FLAGS(
            SWITCH("--json", "print a JSON array"),
            SWITCH("--dry-run", "prune: only say what would go"),
            SWITCH("--caches", "prune: remove the store's download caches too"),
            STORE_FLAGS),
    },
    {
        .name = "reset",
        .run = command_reset,
        .summary = "remove all that a server has stored",
        .usage = "reset [OPTIONS] NAME",
        .details = "Removes the home, workspace, OAuth tokens, tool pins and package pin of the "
                   "server NAME, and keeps its log. Refuses while it runs.",
        .flags = FLAGS(STORE_FLAGS),
        .operand = OFFER_STORED,
    },
    {
        .name = "ps",
        .run = command_ps,
        .summary = "list the running servers, and their use of each limit",
        .usage = "ps [OPTIONS]",
        .details = "Lists the running servers, with their use and peak beside each limit.",
        .flags = FLAGS(SWITCH("--json", "print a JSON array"), STORE_FLAGS),
    },
    {
        .name = "stop",
        .run = command_stop,
        .summary = "end a running server",
        .usage = "stop [OPTIONS] NAME",
        .details = "Ends every running copy of the server NAME, and waits until they are gone.",
        .flags = FLAGS(STORE_FLAGS),
        .operand = OFFER_RUNNING,
    },
    {
        .name = "logs",
        .run = command_logs,
        .summary = "show what happened to a server",
        .usage = "logs [OPTIONS] NAME",
        .details = "Shows the events of the server NAME, oldest first.",
        .flags = FLAGS(
            SWITCH("--denied", "only what was blocked"),
            SWITCH("--follow", "keep showing new events"),
            SWITCH("--json", "print one JSON object for each line"),
            STORE_FLAGS),
        .operand = OFFER_STORED,
    },
    {
        .name = "tools",
        .run = command_tools,
        .summary = "list a server's pinned tools, or approve those that changed",
        .usage = "tools list [OPTIONS] NAME\n"
                 "tools approve [OPTIONS] NAME",
        .details = "'list' shows the tools that --pin-tools has recorded for the server NAME. "
                   "'approve' shows how each one that is held back differs, and pins it.",
        .verbs = "list approve",
        .flags = FLAGS(
            SWITCH("--json", "list: print a JSON array, with the definitions"),
            VALUE("--tool", "TOOL", OFFER_NOTHING, "approve: only this one"),
            SWITCH("--yes", "approve: do not ask, even on a terminal"),
            SWITCH("--dry-run", "approve: only show"),
            STORE_FLAGS),
        .operand = OFFER_STORED,
    },
    {
        .name = "schema",
        .run = command_schema,
        .summary = "print the JSON Schema of the config file, or of a profile",
        .usage = "schema [config|profile]",
        .details = "Prints a schema with which an editor completes and checks the file. It knows "
                   "the keys and the forms of their values; 'mcpcage check' knows the rest.",
        .verbs = "config profile",
        .flags = NO_FLAGS,
    },
    {
        .name = "completions",
        .run = command_completions,
        .summary = "print the script that completes mcpcage's arguments in a shell",
        .usage = "completions bash|zsh|fish",
        .details = "The shell finds the installed script by itself, if mcpcage is in a usual "
                   "place. Otherwise, source this one from the shell's startup file.",
        .verbs = "bash zsh fish",
        .flags = NO_FLAGS,
    },
    {
        .name = "help",
        .run = command_help,
        .summary = "show a command's options",
        .usage = "help [COMMAND]",
        .details = "Does the same as 'mcpcage COMMAND --help'.",
        .flags = NO_FLAGS,
        .operand = OFFER_COMMANDS,
    },
};
/* clang-format on */

const size_t command_count = ARRAY_LEN(command_table);

const CommandInfo *command_by_name(const char *name)
{
    for (size_t i = 0; i < command_count; i++)
        if (text_equal(command_table[i].name, name))
            return &command_table[i];
    return NULL;
}
