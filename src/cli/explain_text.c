#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/strlist.h"
#include "base/text.h"
#include "cli/explain.h"

/* File names are the server's to choose, so every line is escaped. main notices a failed write. */
__attribute__((format(printf, 1, 2))) static void line(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);

    AUTO_FREE char *shown = text_printable(text);
    size_t length = strlen(shown);

    while (length && shown[length - 1] == ' ')
        length--;
    (void)printf("%.*s\n", (int)length, shown);
}

static void heading(const char *title)
{
    (void)printf("\n%s\n", title);
}

static const char *field(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key)) ?: "";
}

static long long number(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static void print_sandbox(const json_t *document)
{
    const json_t *sandbox = json_object_get(document, "sandbox");
    json_t *gaps = json_object_get(sandbox, "unenforced");
    const json_t *proxy = json_object_get(document, "proxy");
    static const char *const proxies[] = {"httpProxy", "httpsProxy", "noProxy"};

    line("Server %s", field(document, "name"));
    line("  runs        %s, in %s", field(sandbox, "executable"),
         *field(sandbox, "cwd") ? field(sandbox, "cwd") : "the image's WORKDIR");
    if (json_is_object(json_object_get(document, "package")))
        line("  package     %s", field(json_object_get(document, "package"), "summary"));
    line("  as          %s%lld:%lld on the host%s",
         json_object_get(gaps, "identity") ? "" : "uid 1000 inside, ", number(sandbox, "hostUid"),
         number(sandbox, "hostGid"),
         json_object_get(gaps, "privileges") ? "" : ", with no capabilities");
    line("  isolation   %s", field(sandbox, "isolation"));
    if (*field(sandbox, "engine"))
        line("  engine      %s", field(sandbox, "engine"));
    if (number(sandbox, "landlockAbi"))
        line("  Landlock    version %lld", number(sandbox, "landlockAbi"));
    else
        line("  Landlock    not used");
    line("  seccomp     %s", field(sandbox, "seccomp"));
    for (void *at = json_object_iter(gaps); at; at = json_object_iter_next(gaps, at))
        line("  unenforced  %s", json_string_value(json_object_iter_value(at)));
    for (size_t i = 0; i < ARRAY_LEN(proxies); i++)
        if (*field(proxy, proxies[i]))
            line("  %-11s %s", proxies[i], field(proxy, proxies[i]));
}

static void print_option(const json_t *option)
{
    static const char row[] = "  %-26s %-30s %-20s %s";
    const json_t *items = json_object_get(option, "value");
    const char *key = field(option, "key");
    const char *enforcer = field(option, "enforcedBy");

    if (!json_array_size(items) || text_equal(key, "args") ||
        text_equal(key, "network.allowedPorts")) {
        line(row, key, field(option, "text"), field(option, "origin"), enforcer);
    } else {
        for (size_t i = 0; i < json_array_size(items); i++) {
            const json_t *item = json_array_get(items, i);

            line(row, i ? "" : key, field(item, "text"), field(item, "origin"), i ? "" : enforcer);
        }
    }
    if (*field(option, "note"))
        line("  %-26s (%s)", "", field(option, "note"));
}

static void print_policy(const json_t *options)
{
    heading("Policy                       value                          from                 "
            "enforced by");
    for (size_t i = 0; i < json_array_size(options); i++)
        print_option(json_array_get(options, i));
}

static void print_files(const json_t *files)
{
    AUTO_STRLIST StrList system = {0};

    heading("Files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        const json_t *file = json_array_get(files, i);
        const char *path = field(file, "path");
        const char *source = field(file, "source");
        const char *role = field(file, "role");
        const char *access = field(file, "access");

        if (text_equal(role, "system") ||
            (text_equal(role, "private") && text_equal(access, "read")))
            strlist_add(&system, path);
        else if (text_equal(access, "link"))
            line("  link    %s -> %s", path, source);
        else if (*source && !text_equal(source, path))
            line("  %-7s %s, which is %s (%s)", access, path, source, field(file, "why"));
        else
            line("  %-7s %s (%s)", access, path,
                 *field(file, "why") ? field(file, "why") : "empty");
    }

    AUTO_FREE char *rest = strlist_join(&system, " ");

    line("  read    the system: %s", rest);
}

static void print_environment(const json_t *variables)
{
    heading("Environment (values are not shown)");
    for (size_t i = 0; i < json_array_size(variables); i++) {
        const json_t *variable = json_array_get(variables, i);

        line("  %-26s %s", field(variable, "name"), field(variable, "origin"));
    }
}

static void print_texts(const char *title, const json_t *texts)
{
    if (json_array_size(texts))
        heading(title);
    for (size_t i = 0; i < json_array_size(texts); i++)
        line("  - %s", json_string_value(json_array_get(texts, i)));
}

void explain_print(const json_t *document)
{
    print_sandbox(document);
    print_policy(json_object_get(document, "policy"));
    print_files(json_object_get(document, "files"));
    print_environment(json_object_get(document, "environment"));
    print_texts("Notes", json_object_get(document, "notes"));
    print_texts("Warnings", json_object_get(document, "warnings"));
}
