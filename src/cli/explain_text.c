#include <stdio.h>

#include "base/cleanup.h"
#include "base/json.h"
#include "base/strlist.h"
#include "base/terminal.h"
#include "base/text.h"
#include "cli/explain.h"

static void heading(const char *title)
{
    (void)printf("\n%s\n", title);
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

    terminal_line("Server %s", json_string_at(document, "name"));
    terminal_line("  runs        %s, in %s", json_string_at(sandbox, "executable"),
                  *json_string_at(sandbox, "cwd") ? json_string_at(sandbox, "cwd")
                                                  : "the image's WORKDIR");
    if (json_is_object(json_object_get(document, "package")))
        terminal_line("  package     %s",
                      json_string_at(json_object_get(document, "package"), "summary"));
    terminal_line("  as          %s%lld:%lld on the host%s",
                  json_object_get(gaps, "identity") ? "" : "uid 1000 inside, ",
                  number(sandbox, "hostUid"), number(sandbox, "hostGid"),
                  json_object_get(gaps, "privileges") ? "" : ", with no capabilities");
    terminal_line("  isolation   %s", json_string_at(sandbox, "isolation"));
    if (*json_string_at(sandbox, "engine"))
        terminal_line("  engine      %s", json_string_at(sandbox, "engine"));
    if (number(sandbox, "landlockAbi"))
        terminal_line("  Landlock    version %lld", number(sandbox, "landlockAbi"));
    else
        terminal_line("  Landlock    not used");
    terminal_line("  seccomp     %s", json_string_at(sandbox, "seccomp"));
    for (void *at = json_object_iter(gaps); at; at = json_object_iter_next(gaps, at))
        terminal_line("  unenforced  %s", json_string_value(json_object_iter_value(at)));
    for (size_t i = 0; i < ARRAY_LEN(proxies); i++)
        if (*json_string_at(proxy, proxies[i]))
            terminal_line("  %-11s %s", proxies[i], json_string_at(proxy, proxies[i]));
}

static void print_option(const json_t *option)
{
    static const char row[] = "  %-26s %-30s %-20s %s";
    const json_t *items = json_object_get(option, "value");
    const char *key = json_string_at(option, "key");
    const char *enforcer = json_string_at(option, "enforcedBy");

    if (!json_array_size(items) || text_equal(key, "args") ||
        text_equal(key, "network.allowedPorts")) {
        terminal_line(row, key, json_string_at(option, "text"), json_string_at(option, "origin"),
                      enforcer);
    } else {
        for (size_t i = 0; i < json_array_size(items); i++) {
            const json_t *item = json_array_get(items, i);

            terminal_line(row, i ? "" : key, json_string_at(item, "text"),
                          json_string_at(item, "origin"), i ? "" : enforcer);
        }
    }
    if (*json_string_at(option, "note"))
        terminal_line("  %-26s (%s)", "", json_string_at(option, "note"));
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
        const char *path = json_string_at(file, "path");
        const char *source = json_string_at(file, "source");
        const char *role = json_string_at(file, "role");
        const char *access = json_string_at(file, "access");

        if (text_equal(role, "system") ||
            (text_equal(role, "private") && text_equal(access, "read")))
            strlist_add(&system, path);
        else if (text_equal(access, "link"))
            terminal_line("  link    %s -> %s", path, source);
        else if (*source && !text_equal(source, path))
            terminal_line("  %-7s %s, which is %s (%s)", access, path, source,
                          json_string_at(file, "why"));
        else
            terminal_line("  %-7s %s (%s)", access, path,
                          *json_string_at(file, "why") ? json_string_at(file, "why") : "empty");
    }

    AUTO_FREE char *rest = strlist_join(&system, " ");

    terminal_line("  read    the system: %s", rest);
}

static void print_environment(const json_t *variables)
{
    heading("Environment (values are not shown)");
    for (size_t i = 0; i < json_array_size(variables); i++) {
        const json_t *variable = json_array_get(variables, i);

        terminal_line("  %-26s %s", json_string_at(variable, "name"),
                      json_string_at(variable, "origin"));
    }
}

static void print_texts(const char *title, const json_t *texts)
{
    if (json_array_size(texts))
        heading(title);
    for (size_t i = 0; i < json_array_size(texts); i++)
        terminal_line("  - %s", json_string_value(json_array_get(texts, i)));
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
