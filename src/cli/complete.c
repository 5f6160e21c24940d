/* mcpcage __complete -- WORD...: what the scripts in data/completions ask at each Tab. The words
 * are those after "mcpcage", and the last one is being typed. The first line of the answer is one
 * of:
 *
 *     words       each further line is a whole word, then a tab and what it means
 *     files       the shell completes a path, which may follow "--flag="
 *     folders     likewise
 *     command N   the words after the first N are a command line of their own
 *
 * It changes nothing, and says nothing of faults: a broken config file only offers no servers.
 */
#include <fcntl.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/command_table.h"
#include "cli/commands.h"
#include "cli/store_view.h"
#include "clients/catalog.h"
#include "policy/config.h"
#include "policy/isolation.h"
#include "policy/load.h"
#include "policy/options.h"
#include "policy/places.h"
#include "policy/profile.h"
#include "store/runs.h"

enum {
    MAX_SERVERS = 65536
};

/* What the finished words say. */
typedef struct {
    const CommandInfo *command;
    const char *verb;
    const char *config, *store;
    const char *open_flag; /* One that still lacks its value. */
    size_t operand_count;
    const char *word; /* The one being typed. */
    int kept;         /* How much of it stands before the value, as in "--net=" or "firejail,". */
} Line;

static void offer(const Line *line, const char *value, const char *meaning)
{
    if (!text_starts_with(value, line->word + line->kept))
        return;

    AUTO_FREE char *shown = text_printable(meaning ?: "");

    printf("%.*s%s\t%s\n", line->kept, line->word, value, shown);
}

static void offer_each(const Line *line, const char *const *values)
{
    for (; values && *values; values++)
        offer(line, *values, NULL);
}

static void offer_profiles(const Line *line)
{
    __attribute__((cleanup(profiles_clear))) Profiles profiles = {0};
    AUTO_PROBLEMS Problems ignored = {0};
    AUTO_PLACES Places places = {0};
    Error err;

    if (places_find(&places, &err) < 0)
        return;
    profiles_load(places.config_folder, places.home, &profiles, &ignored);
    for (size_t i = 0; i < profiles.count; i++)
        offer(line, profiles.items[i]->name, profiles.items[i]->description);
}

static void offer_configured(const Line *line)
{
    AUTO_PROBLEMS Problems ignored = {0};
    AUTO_PLACES Places places = {0};
    AUTO_CONFIG Config config = {0};
    AUTO_FREE char *path = NULL;
    Error err;

    if (places_find(&places, &err) < 0 ||
        places_find_config(&places, line->config, &path, &err) < 0 || !path)
        return;
    config_read(path, &config, &ignored);
    for (size_t i = 0; i < config.servers.count; i++)
        if (server_name_is_valid(config.servers.items[i].name))
            offer(line, config.servers.items[i].name, NULL);
}

static void offer_from_store(const Line *line, bool only_running)
{
    AUTO_STORE_VIEW StoreView store = {
        .store_flag = line->store, .config_flag = line->config, .fd = -1};
    AUTO_STRLIST StrList names = {0};
    Error err;

    if (store_view_open(&store, &err) < 0 || store.fd < 0 ||
        (only_running ? runs_names(store.fd, &names, &err)
                      : dir_list(store.fd, "servers", MAX_SERVERS, &names, &err)) < 0)
        return;
    for (size_t i = 0; i < names.count; i++)
        if (server_name_is_valid(names.items[i]))
            offer(line, names.items[i], NULL);
}

static void offer_variables(const Line *line)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

    for (char **entry = environ; *entry; entry++) {
        AUTO_FREE char *name = xstrndup(*entry, strspn(*entry, letters));

        if (*name && (*entry)[strlen(name)] == '=')
            offer(line, name, NULL);
    }
}

static void answer(const Line *line, Offer what)
{
    printf("%s\n", what == OFFER_FILES ? "files" : what == OFFER_FOLDERS ? "folders" : "words");
    switch (what) {
    case OFFER_NOTHING:
    case OFFER_FILES:
    case OFFER_FOLDERS:
        break;
    case OFFER_BACK_ENDS:
        offer_each(line, ISOLATION_NAMES);
        break;
    case OFFER_ENGINES:
        offer_each(line, ENGINE_NAMES);
        break;
    case OFFER_CLIENTS:
        for (size_t i = 0; i < client_count; i++)
            offer(line, clients[i].id, NULL);
        break;
    case OFFER_PROFILES:
        offer_profiles(line);
        break;
    case OFFER_COMMANDS:
        for (size_t i = 0; i < command_count; i++)
            offer(line, command_table[i].name, command_table[i].summary);
        break;
    case OFFER_VARIABLES:
        offer_variables(line);
        break;
    case OFFER_CONFIGURED:
        offer_configured(line);
        break;
    case OFFER_STORED:
    case OFFER_RUNNING:
        offer_from_store(line, what == OFFER_RUNNING);
        break;
    }
}

static void answer_for_option(Line *line, const Option *option)
{
    const char *comma = strrchr(line->word + line->kept, ',');

    if (comma && option_takes_commas(option))
        line->kept = (int)(comma + 1 - line->word);
    switch (option->kind) {
    case KIND_PATH:
    case KIND_PATHS:
    case KIND_ENV_FILES:
        answer(line, option->traits & OPTION_FOLDER ? OFFER_FOLDERS : OFFER_FILES);
        break;
    case KIND_NAME:
        answer(line, OFFER_CONFIGURED);
        break;
    case KIND_PROFILE:
        answer(line, OFFER_PROFILES);
        break;
    case KIND_ENV:
        answer(line, OFFER_VARIABLES);
        break;
    default:
        answer(line, OFFER_NOTHING);
        offer_each(line, option->choices);
    }
    if (option->kind == KIND_BOOL)
        offer_each(line, (const char *const[]){"true", "false", NULL});
    if (option->kind == KIND_CAPABILITIES)
        offer(line, "NET_BIND_SERVICE", NULL);
    /* Alone, it would be filled in before a number could be typed. */
    if (option_is_limit(option) && line->word[line->kept])
        offer(line, "unlimited", NULL);
}

static const CommandFlag *own_flag(const Line *line, const char *name)
{
    for (const CommandFlag *flag = line->command->flags; flag->flag; flag++)
        if (text_equal(flag->flag, name))
            return flag;
    return NULL;
}

static const Option *policy_flag(const Line *line, const char *name)
{
    return line->command->takes_policy ? option_by_flag(name) : NULL;
}

static void answer_for_value(Line *line, const char *name)
{
    const CommandFlag *flag = own_flag(line, name);
    const Option *option = policy_flag(line, name);

    if (option)
        answer_for_option(line, option);
    else
        answer(line, flag ? flag->offer : OFFER_NOTHING);
}

static bool suits_verb(const Line *line, const CommandFlag *flag)
{
    AUTO_FREE char *start = xstrndup(flag->help, strcspn(flag->help, ":"));
    AUTO_STRLIST StrList verbs = {0};

    strlist_split(&verbs, line->command->verbs ?: "", " ");
    return !line->verb || !strlist_has(&verbs, start) || text_equal(start, line->verb);
}

static void answer_with_flags(const Line *line)
{
    answer(line, OFFER_NOTHING);
    for (const CommandFlag *flag = line->command->flags; flag->flag; flag++)
        if (suits_verb(line, flag))
            offer(line, flag->flag, flag->help);
    for (size_t i = 0; line->command->takes_policy && i < option_count; i++)
        if (options[i].flag && options[i].help)
            offer(line, options[i].flag, options[i].help);
    offer(line, "--help", "show the options");
}

static void note_value(Line *line, const char *flag, const char *value)
{
    if (text_equal(flag, "--config"))
        line->config = value;
    if (text_equal(flag, "--store"))
        line->store = value;
}

static void read_word(Line *line, const char *word)
{
    AUTO_FREE char *name = xstrndup(word, strcspn(word, "="));
    const CommandFlag *flag = own_flag(line, name);
    const Option *option = policy_flag(line, name);

    if (line->open_flag)
        note_value(line, TAKE_PTR(line->open_flag), word);
    else if (word[0] == '-' && word[strlen(name)])
        note_value(line, name, word + strlen(name) + 1);
    else if (word[0] == '-')
        line->open_flag = (flag && flag->argument) || (option && option->argument) ? word : NULL;
    else if (line->command->verbs && !line->verb)
        line->verb = word;
    else
        line->operand_count++;
}

static void answer_for_word(Line *line)
{
    AUTO_FREE char *name = xstrndup(line->word, strcspn(line->word, "="));
    AUTO_STRLIST StrList verbs = {0};

    if (line->open_flag) {
        answer_for_value(line, line->open_flag);
    } else if (name[0] == '-' && line->word[strlen(name)]) {
        line->kept = (int)strlen(name) + 1;
        answer_for_value(line, name);
    } else if (name[0] != '-' && line->command->verbs && !line->verb) {
        strlist_split(&verbs, line->command->verbs, " ");
        answer(line, OFFER_NOTHING);
        offer_each(line, (const char *const *)verbs.items);
    } else if (name[0] != '-' && line->command->operand != OFFER_NOTHING &&
               (line->operand_count == 0 || line->command->takes_many)) {
        answer(line, line->command->operand);
    } else {
        answer_with_flags(line);
    }
}

static void complete(int count, char **words)
{
    Line line = {.command = command_by_name(words[0]), .word = words[count - 1]};

    if (count == 1 && line.word[0] == '-') {
        answer(&line, OFFER_NOTHING);
        offer(&line, "--help", "list the commands");
        offer(&line, "--version", "print the version");
        return;
    }
    if (count == 1 || !line.command) {
        answer(&line, count == 1 ? OFFER_COMMANDS : OFFER_NOTHING);
        return;
    }
    for (int at = 1; at < count - 1; at++) {
        if (line.command->takes_policy && text_equal(words[at], "--")) {
            printf("command %d\n", at + 1);
            return;
        }
        read_word(&line, words[at]);
    }
    answer_for_word(&line);
}

int command_complete(int argc, char **argv)
{
    Error err;

    if (argc >= 2 && text_equal(argv[0], "--")) {
        complete(argc - 1, argv + 1);
        return 0;
    }
    error_fill(&err, EINVAL, "__complete is for the scripts that 'mcpcage completions' prints");
    error_print(&err);
    return EXIT_USAGE;
}
