#include "learn/import.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/commands.h"

static int import(ImportFormat format, const char *path, const char *name, Error *err)
{
    __attribute__((cleanup(imported_clear))) Imported imported = {0};

    if (import_file(format, path, name, &imported, err) < 0)
        return -1;
    (void)fputs(imported.text, stdout); /* main reports a failure. */
    (void)fflush(stdout);
    for (size_t i = 0; i < imported.findings.count; i++)
        (void)fprintf(stderr, "mcpcage: %s\n", imported.findings.items[i]);
    return 0;
}

int command_import(int argc, char **argv)
{
    static const char *const formats[] = {"srt", "toolhive", NULL};
    const char *name = NULL;
    const Flag flags[] = {{"--name", .value = &name}, {0}};
    AUTO_STRLIST StrList words = {0};
    Error err;

    if (!arguments_read_many(&(Syntax){.command = "import", .flags = flags}, argc, argv, &words))
        return EXIT_USAGE;
    if (words.count != 2 || !text_is_one_of(words.items[0], formats)) {
        error_fill(&err, EINVAL, "import takes a format and one file");
        error_add_mend(&err, "write 'mcpcage import srt FILE' or 'mcpcage import toolhive FILE'");
        error_print(&err);
        return EXIT_USAGE;
    }

    ImportFormat format = text_equal(words.items[0], "srt") ? IMPORT_SRT : IMPORT_TOOLHIVE;

    return exit_status_of(import(format, words.items[1], name, &err), &err);
}
