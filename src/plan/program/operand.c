#include "plan/program/operand.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

/* Every list is of words with a space on each side. */
typedef struct {
    const char *names;
    Language language;
    const char *inline_code; /* Options after which there is no script. */
    const char *with_value;  /* Options that take the next argument. */
    const char *subcommands; /* Words that may stand before the script. */
} Syntax;

static const char UV_WITH_VALUE[] =
    " --with -w --with-editable --with-requirements --python -p --extra --group --only-group "
    "--no-group --no-extra --package --env-file --index --default-index --index-url -i "
    "--extra-index-url --find-links -f --cache-dir --config-file --color --link-mode --from "
    "--exclude-newer --resolution --prerelease --python-preference --index-strategy ";

static const char NODE_INLINE_CODE[] = " -e -p --eval --print --run --test ";
static const char NODE_WITH_VALUE[] =
    " -r --require --import --loader --experimental-loader -C --conditions --env-file "
    "--env-file-if-exists --input-type --title --disable-warning --watch-path --tsconfig -P "
    "--project --inspect-port --openssl-config --icu-data-dir --experimental-config-file ";

static const Syntax INTERPRETERS[] = {
    {" node nodejs ts-node ", LANGUAGE_JAVASCRIPT, NODE_INLINE_CODE, NODE_WITH_VALUE, ""},
    {" tsx ", LANGUAGE_JAVASCRIPT, NODE_INLINE_CODE, NODE_WITH_VALUE, " watch "},
    {" bun ", LANGUAGE_JAVASCRIPT, " -e -p --eval --print x ",
     " -r --preload -c --config --env-file --tsconfig-override -d --define ", " run "},
    {" deno ", LANGUAGE_JAVASCRIPT, " eval repl ",
     " -c --config --import-map --cert --location --seed -L --log-level ", " run serve "},
    {" python pypy ", LANGUAGE_PYTHON, " -c ", " -W -X --check-hash-based-pycs ", ""},
    {" mcp fastmcp ", LANGUAGE_PYTHON, "", " -t --transport --host --port -p -l --log-level ",
     " run "},
    {" sh bash dash zsh ksh ", LANGUAGE_SHELL, " -c -s ", " -o -O --rcfile --init-file ", ""},
    {" ruby ", LANGUAGE_RUBY, " -e -S -C ", " -I -r -E ", ""},
    {" perl ", LANGUAGE_PERL, " -e -E ", " -I -M ", ""},
    {" php ", LANGUAGE_PHP, " -r -R -B -E -S -a ", " -c -d -z ", ""},
    {" java ", LANGUAGE_JAVA, " --module ",
     " -cp -classpath --class-path -p --module-path "
     "--add-opens --add-exports --add-modules ",
     ""},
    {" dotnet ", LANGUAGE_DOTNET, "", "", " exec "},
};

typedef struct {
    char *const *items;
    size_t count;
} Words;

static const char *next_word(Words *words)
{
    if (words->count == 0)
        return NULL;
    words->count--;
    return *words->items++;
}

static bool is_listed(const char *word, const char *list)
{
    AUTO_FREE char *spaced = xasprintf(" %s ", word);

    return !strchr(word, ' ') && strstr(list, spaced);
}

/* If `word` is the option `name`, sets *value from after its "=" or from the next word. */
static bool take_option(const char *word, const char *name, Words *words, const char **value)
{
    if (text_equal(word, name))
        *value = next_word(words);
    else if (text_starts_with(word, name) && word[strlen(name)] == '=')
        *value = word + strlen(name) + 1;
    else
        return false;
    return true;
}

/* Short options may be run together, as in `sh -ec`. False if no script can follow. */
static bool read_letters(const Syntax *syntax, const char *word, Words *words, Operand *operand)
{
    for (const char *at = word + 1; *at; at++) {
        const char option[] = {'-', *at, '\0'};

        if (is_listed(option, syntax->inline_code))
            return false;
        if (*at == 'm' && syntax->language == LANGUAGE_PYTHON) {
            operand->value = at[1] ? at + 1 : next_word(words);
            operand->kind = operand->value ? OPERAND_MODULE : OPERAND_NONE;
            return false;
        }
        if (is_listed(option, syntax->with_value))
            return at[1] || next_word(words);
    }
    return true;
}

static bool read_option(const Syntax *syntax, const char *word, Words *words, Operand *operand)
{
    AUTO_FREE char *name = xstrndup(word, strcspn(word, "="));

    if (text_equal(word, "-") || is_listed(name, syntax->inline_code))
        return false;
    if (is_listed(word, syntax->with_value))
        return next_word(words) != NULL;
    if (is_listed("bun", syntax->names) && take_option(word, "--cwd", words, &operand->directory))
        return true;
    operand->is_doubtful = true;
    return word[1] == '-' || syntax->language == LANGUAGE_JAVA ||
           read_letters(syntax, word, words, operand);
}

static OperandKind kind_of(const Syntax *syntax, const char *word, bool had_subcommand)
{
    if (is_listed(word, syntax->inline_code))
        return OPERAND_NONE;
    if (is_listed("bun", syntax->names) &&
        (had_subcommand ? !strpbrk(word, "./") : text_equal(word, "start")))
        return OPERAND_TASK;
    return OPERAND_SCRIPT;
}

static void read_interpreter(const Syntax *syntax, Words *words, Operand *operand)
{
    bool had_subcommand = false;

    operand->language = syntax->language;
    operand->is_doubtful = *syntax->subcommands != '\0';
    for (const char *word = next_word(words); word; word = next_word(words)) {
        if (word[0] == '-') {
            if (!read_option(syntax, word, words, operand))
                return;
        } else if (!had_subcommand && is_listed(word, syntax->subcommands)) {
            had_subcommand = true;
        } else {
            operand->kind = kind_of(syntax, word, had_subcommand);
            operand->value = word;
            return;
        }
    }
}

static bool read_known_interpreter(const char *name, Words *words, Operand *operand)
{
    AUTO_FREE char *stem = program_stem(name);

    for (size_t i = 0; i < ARRAY_LEN(INTERPRETERS); i++) {
        if (is_listed(stem, INTERPRETERS[i].names)) {
            read_interpreter(&INTERPRETERS[i], words, operand);
            return true;
        }
    }
    return false;
}

/* npx and uvx run a package, whose arguments are its own unless it is an interpreter. */
static void read_package_runner(Words *words, const char *with_value, Operand *operand)
{
    for (const char *word = next_word(words); word; word = next_word(words)) {
        if (word[0] != '-') {
            read_known_interpreter(word, words, operand);
            return;
        }
        if (is_listed(word, " -c --call "))
            return;
        if (is_listed(word, with_value))
            next_word(words);
    }
}

static void read_package_manager(Words *words, Operand *operand)
{
    for (const char *word = next_word(words); word; word = next_word(words)) {
        if (take_option(word, "--prefix", words, &operand->directory) ||
            take_option(word, "--dir", words, &operand->directory) ||
            take_option(word, "--cwd", words, &operand->directory) ||
            take_option(word, "-C", words, &operand->directory))
            continue;
        if (text_equal(word, "--"))
            return;
        if (word[0] == '-')
            continue;
        if (is_listed(word, " exec dlx x "))
            read_package_runner(words, " -p --package ", operand);
        if (!is_listed(word, " start run run-script "))
            return;
        operand->kind = OPERAND_TASK;
        operand->language = LANGUAGE_JAVASCRIPT;
        /* Only npm reads options after the task's name, and --prefix is its alone. */
        while ((word = next_word(words)) && !text_equal(word, "--"))
            take_option(word, "--prefix", words, &operand->directory);
        return;
    }
}

static void read_uv(Words *words, Operand *operand)
{
    OperandKind kind = OPERAND_COMMAND;

    for (const char *word = next_word(words); word; word = next_word(words)) {
        if (take_option(word, "--directory", words, &operand->directory) ||
            take_option(word, "--project", words, &operand->project))
            continue;
        if (is_listed(word, " -m --module "))
            kind = OPERAND_MODULE;
        if (is_listed(word, " -s --script "))
            kind = OPERAND_SCRIPT;
        if (is_listed(word, UV_WITH_VALUE))
            next_word(words);
        if (word[0] == '-')
            continue;
        if (!operand->under_uv) {
            operand->under_uv = text_equal(word, "run");
            if (!operand->under_uv)
                return;
            continue;
        }
        if (kind == OPERAND_COMMAND && read_known_interpreter(word, words, operand))
            return;
        operand->kind = language_has_source(LANGUAGE_PYTHON, word) ? OPERAND_SCRIPT : kind;
        operand->language = LANGUAGE_PYTHON;
        operand->value = word;
        return;
    }
}

Operand operand_find(const char *name, char *const *args, size_t count)
{
    Words words = {args, count};
    Operand operand = {0};

    if (is_listed(name, " npx bunx pnpx "))
        read_package_runner(&words, " -p --package --cache --registry --userconfig ", &operand);
    else if (text_equal(name, "uvx"))
        read_package_runner(&words, UV_WITH_VALUE, &operand);
    else if (is_listed(name, " npm pnpm yarn "))
        read_package_manager(&words, &operand);
    else if (text_equal(name, "uv"))
        read_uv(&words, &operand);
    else
        read_known_interpreter(name, &words, &operand);
    return operand;
}
