/* The languages whose scripts are recognised. */
#pragma once

#include <stdbool.h>

typedef enum {
    LANGUAGE_OTHER,
    LANGUAGE_JAVASCRIPT,
    LANGUAGE_PYTHON,
    LANGUAGE_SHELL,
    LANGUAGE_RUBY,
    LANGUAGE_PERL,
    LANGUAGE_PHP,
    LANGUAGE_JAVA,
    LANGUAGE_DOTNET,
} Language;

/* A program's name without a version at its end: python3.12 gives python, and tsx@4 gives tsx. */
char *program_stem(const char *name);

/* The language of the interpreter called `name`. */
Language language_of(const char *name);

/* Whether the file's extension is one of the language's. */
bool language_has_source(Language language, const char *path);

/* The files that mark the top of a project, in a list that ends with NULL. */
const char *const *language_markers(Language language);
