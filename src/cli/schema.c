#include "policy/schema.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/commands.h"

int command_schema(int argc, char **argv)
{
    const char *kind = NULL;
    const Flag no_flags[] = {{0}};
    Error err;

    if (!arguments_read(&(Syntax){.command = "schema", .flags = no_flags, .operand = &kind}, argc,
                        argv))
        return EXIT_USAGE;
    if (kind && !text_equal(kind, "config") && !text_equal(kind, "profile")) {
        error_fill(&err, EINVAL, "there is no schema for '%.80s'", kind);
        error_add_mend(&err, "write config or profile");
        error_print(&err);
        return EXIT_USAGE;
    }

    AUTO_JSON json_t *schema =
        kind && text_equal(kind, "profile") ? schema_of_profile() : schema_of_config();
    AUTO_FREE char *text = must_have(json_dumps(schema, JSON_INDENT(2) | JSON_REAL_PRECISION(15)));

    printf("%s\n", text);
    return 0;
}
