#include "unit.h"

#include "base/cleanup.h"
#include "clients/subject.h"

static void assert_subject(const char *line, SubjectKind kind, const char *name, const char *args)
{
    AUTO_STRLIST StrList words = {0};

    strlist_split(&words, line, " ");

    AUTO_SUBJECT Subject subject = subject_read(&words);
    AUTO_FREE char *own = strlist_join(&subject.args, " ");

    assert_int_equal(subject.kind, kind);
    assert_string_equal(subject.name, name);
    assert_string_equal(own, args);
}

static void names_the_package(void **state)
{
    (void)state;
    assert_subject("npx -y @a/b@latest /x", SUBJECT_SERVER, "@a/b", "/x");
    assert_subject("env A=1 bunx @a/b@2 /x", SUBJECT_SERVER, "@a/b", "/x");
    assert_subject("uvx Mcp_Server_Git==1 -r /x", SUBJECT_SERVER, "mcp-server-git", "-r /x");
    assert_subject("uv --directory /p run a-b /x", SUBJECT_SERVER, "a-b", "/x");
    assert_subject("/v/bin/python3.12 -m a_b /x", SUBJECT_SERVER, "a-b", "/x");
    assert_subject("node /node_modules/c/node_modules/@a/b/i.js /x", SUBJECT_SERVER, "@a/b", "/x");
    assert_subject("node /p/i.js /x", SUBJECT_SERVER, "node", "/p/i.js /x");
    assert_subject("/opt/a-b stdio", SUBJECT_SERVER, "a-b", "stdio");
    /* Any package can have a program of a well-known name. */
    assert_subject("npx -p other mcp-server-github", SUBJECT_SERVER, "other", "");
}

static void tells_other_kinds_apart(void **state)
{
    (void)state;
    assert_subject("bash -lc line", SUBJECT_SHELL_LINE, "bash", "");
    assert_subject("podman run -i image", SUBJECT_CONTAINER, "podman", "");
    assert_subject("docker mcp gateway run", SUBJECT_ESCAPE, "docker", "");
    assert_subject("env A=1 docker run image", SUBJECT_ESCAPE, "docker", "");
    assert_subject("env", SUBJECT_SERVER, "env", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_the_package),
        cmocka_unit_test(tells_other_kinds_apart),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
