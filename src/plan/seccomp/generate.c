/* Runs during the build, and prints the built-in filter as C. */
#include <linux/filter.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "plan/seccomp/builtin.h"

static int print_filter(const char *name, const Ruleset *ruleset, Error *err)
{
    AUTO_FREE void *bpf = NULL;
    size_t size = 0;

    if (ruleset_compile(ruleset, &bpf, &size, err) < 0)
        return -1;

    const struct sock_filter *code = bpf;

    printf("static const struct sock_filter %s[] = {\n", name);
    for (size_t i = 0; i < size / sizeof code[0]; i++)
        printf("    {0x%02x, %u, %u, 0x%08x},\n", code[i].code, code[i].jt, code[i].jf, code[i].k);
    printf("};\n");
    return 0;
}

static int print_header(Error *err)
{
    AUTO_RULESET Ruleset server = {0};

    if (seccomp_library_load(err) < 0)
        return -1;
    builtin_add_guards(&server);
    builtin_add_calls(&server);
    printf("#pragma once\n#include <linux/filter.h>\n");
    if (print_filter("SERVER_FILTER", &server, err) < 0)
        return -1;
    if (fflush(stdout) != 0 || ferror(stdout))
        return error_errno(err, "cannot write the filter");
    return 0;
}

int main(void)
{
    Error err = {0};

    if (print_header(&err) == 0)
        return EXIT_SUCCESS;
    error_print(&err);
    return EXIT_FAILURE;
}
