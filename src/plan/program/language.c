#include "plan/program/language.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define NO_WORDS ((const char *const[]){NULL})

static const struct {
    const char *const *interpreters, *const *extensions, *const *markers;
} LANGUAGES[] = {
    [LANGUAGE_OTHER] = {NO_WORDS, NO_WORDS, NO_WORDS},
    [LANGUAGE_JAVASCRIPT] = {WORDS("node", "nodejs", "bun", "deno", "tsx", "ts-node"),
                             WORDS(".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"),
                             WORDS("package.json", "deno.json", "deno.jsonc")},
    [LANGUAGE_PYTHON] = {WORDS("python", "pypy"), WORDS(".py", ".pyz"),
                         WORDS("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt",
                               "Pipfile")},
    [LANGUAGE_SHELL] = {WORDS("sh", "bash", "dash", "zsh", "ksh"), WORDS(".sh", ".bash", ".zsh"),
                        WORDS("package.json", "pyproject.toml", "requirements.txt", "Gemfile",
                              "composer.json", "deno.json")},
    [LANGUAGE_RUBY] = {WORDS("ruby"), WORDS(".rb"), WORDS("Gemfile")},
    [LANGUAGE_PERL] = {WORDS("perl"), WORDS(".pl", ".pm"), WORDS("cpanfile", "Makefile.PL")},
    [LANGUAGE_PHP] = {WORDS("php"), WORDS(".php", ".phar"), WORDS("composer.json")},
    [LANGUAGE_JAVA] = {WORDS("java"), WORDS(".jar", ".java"), NO_WORDS},
    [LANGUAGE_DOTNET] = {WORDS("dotnet"), WORDS(".dll"), NO_WORDS},
};

char *program_stem(const char *name)
{
    size_t length = *name ? 1 + strcspn(name + 1, "@") : 0;

    /* The "t" of python3.13t. */
    if (length > 2 && name[length - 1] == 't' && strchr("0123456789", name[length - 2]))
        length--;
    while (length > 0 && strchr("0123456789.", name[length - 1]))
        length--;
    return xstrndup(name, length);
}

Language language_of(const char *name)
{
    AUTO_FREE char *stem = program_stem(name);

    for (size_t i = 0; i < ARRAY_LEN(LANGUAGES); i++)
        if (text_is_one_of(stem, LANGUAGES[i].interpreters))
            return (Language)i;
    return LANGUAGE_OTHER;
}

bool language_has_source(Language language, const char *path)
{
    const char *extension = strrchr(path_name(path), '.');

    return extension && text_is_one_of(extension, LANGUAGES[language].extensions);
}

const char *const *language_markers(Language language)
{
    return LANGUAGES[language].markers;
}
