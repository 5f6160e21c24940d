#include "clients/vagueness.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "clients/subject.h"

static bool a_key_varies(const Site *site, const Value *map)
{
    for (size_t i = 0; map && i < map->children.count; i++)
        if (has_placeholder(site->location->client, map->children.items[i]->key))
            return true;
    return false;
}

/* A grant is shown as it is written, and a variable's value is only the server's affair. */
static bool value_may_vary(const Site *site, const char *flag, const char *value)
{
    static const char *const grants[] = {"--read", "--write", "--socket", NULL};
    AUTO_FREE char *name = xstrndup(value, strcspn(value, "="));

    return text_is_one_of(flag, grants) ||
           (text_equal(flag, "--env") && !has_placeholder(site->location->client, name));
}

/* Such a word could become any flag of `run`. */
static bool a_flag_varies(const Site *site, const Wrapping *wrapping)
{
    const StrList *words = &site->entry->words;

    for (size_t i = 2; wrapping->is_wrapped && i < (wrapping->first ?: words->count); i++) {
        const char *word = words->items[i];
        const char *equals = text_starts_with(word, "--") ? strchr(word, '=') : NULL;
        AUTO_FREE char *flag =
            equals ? xstrndup(word, (size_t)(equals - word)) : xstrdup(words->items[i - 1]);

        if (site_text_may_vary(site, word) &&
            !value_may_vary(site, flag, equals ? equals + 1 : word))
            return true;
    }
    return false;
}

/* The "-e" may itself be another option's value, so the word must be unable to become an option. */
static bool sets_variable(const char *flag, const char *word)
{
    size_t length = 0;

    while (isalnum((unsigned char)word[length]) || word[length] == '_')
        length++;
    return (text_equal(flag, "-e") || text_equal(flag, "--env")) && length && word[length] == '=';
}

/* A mount or a file of variables could then lead elsewhere than it does now. */
static bool line_varies(const Site *site, char *const *words)
{
    for (size_t i = 0; words[i]; i++)
        if (site_text_may_vary(site, words[i]) && !(i && sets_variable(words[i - 1], words[i])))
            return true;
    return site_starts_elsewhere(site);
}

/* A program that turns out to be named as an engine runs unconfined, and its line is a policy. */
static const char *vagueness_of_command(const Site *site, char *const *words)
{
    if (site_name_may_vary(site, words[0]))
        return "only the client knows which program the project starts";
    if (command_is_engine(words[0]) && line_varies(site, words))
        return "only the client knows what the project's line gives the container";
    return NULL;
}

const char *vagueness_find(const Site *site, const Wrapping *wrapping)
{
    const Entry *entry = site->entry;

    if (site->is_trusted)
        return NULL;
    if (entry->has_client_sandbox)
        return "it is in the client's own sandbox, whose rules the project sets";
    if (entry->cwd && site_text_may_vary(site, entry->cwd))
        return "only the client knows in which folder the project's server starts";
    if (entry->env_file &&
        (site_text_may_vary(site, entry->env_file) ||
         (site_path_is_relative(site, entry->env_file) && site_starts_elsewhere(site))))
        return "only the client knows which env file the project means";
    if (a_key_varies(site, entry->value) || a_key_varies(site, entry->holder) ||
        a_key_varies(site, entry->env))
        return "only the client knows which keys and variables the project sets";
    if (a_flag_varies(site, wrapping))
        return "only the client knows which flags the project gives mcpcage";
    return vagueness_of_command(site, entry->words.items + wrapping->first);
}
