#include "scratch.h"

#include <fcntl.h>
#include <sys/xattr.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/user_file.h"

static Error err;

static UserFile read_file(const char *path)
{
    UserFile file = {0};

    assert_int_equal(user_file_read(path, 1000, &file, &err), 0);
    return file;
}

static void assert_holds(const char *path, const char *text)
{
    AUTO_USER_FILE UserFile file = read_file(path);

    assert_string_equal(file.text, text);
}

static void assert_file_count(size_t count)
{
    AUTO_STRLIST StrList names = {0};

    assert_int_equal(dir_list(AT_FDCWD, ".", 100, &names, &err), 0);
    assert_int_equal(names.count, count);
}

static void keeps_mode_owner_attributes_and_a_link(void **state)
{
    char label[8] = "";

    (void)state;
    scratch_write("real", "old");
    assert_int_equal(chmod("real", 0640), 0);
    assert_int_equal(symlink("real", "link"), 0);
    assert_true(geteuid() != 0 || chown("real", 1234, 5678) == 0);

    bool has_label = setxattr("real", "user.label", "x", 1, 0) == 0;
    AUTO_USER_FILE UserFile before = read_file("link");

    assert_int_equal(user_file_replace(&before, "new", 3, &err), 0);

    AUTO_USER_FILE UserFile after = read_file("link");

    assert_holds("real", "new");
    assert_string_equal(after.real, before.real);
    assert_int_not_equal(after.status.st_ino, before.status.st_ino);
    assert_int_equal(after.status.st_mode, before.status.st_mode);
    assert_int_equal(after.status.st_uid, before.status.st_uid);
    assert_int_equal(after.status.st_gid, before.status.st_gid);
    assert_int_equal(getxattr("real", "user.label", label, sizeof label) == 1, has_label);
    assert_file_count(2);
}

static void keeps_hard_links_together(void **state)
{
    (void)state;
    scratch_write("one", "a longer text");
    assert_int_equal(link("one", "two"), 0);

    AUTO_USER_FILE UserFile file = read_file("one");

    assert_int_equal(user_file_replace(&file, "new", 3, &err), 0);
    assert_holds("two", "new");
}

static void refuses_a_file_that_changed(void **state)
{
    (void)state;
    scratch_write("file", "a\nb\nc\n");

    AUTO_USER_FILE UserFile file = read_file("file");

    scratch_write("file", "a\nB\nc\n");
    assert_int_equal(user_file_replace(&file, "new", 3, &err), -1);
    assert_int_equal(err.code, USER_FILE_CHANGED);
    assert_contains(err.message, "file:2: the file changed");
    assert_holds("file", "a\nB\nc\n");
    assert_int_equal(unlink("file"), 0);
    assert_int_equal(user_file_replace(&file, "new", 3, &err), -1);
    assert_int_equal(err.code, USER_FILE_CHANGED);
    assert_file_count(0);
}

static void refuses_a_read_only_file(void **state)
{
    (void)state;
    scratch_write("file", "old");
    assert_int_equal(chmod("file", 0444), 0);

    AUTO_USER_FILE UserFile file = read_file("file");

    assert_int_equal(user_file_replace(&file, "new", 3, &err), -1);
    assert_contains(err.message, "read-only");
    assert_holds("file", "old");
}

static void creates_only_what_is_absent(void **state)
{
    (void)state;
    assert_int_equal(user_file_create("a/b/file", "first", 5, &err), 0);
    assert_int_equal(user_file_create("a/b/file", "second", 6, &err), -1);
    assert_int_equal(err.code, USER_FILE_CHANGED);
    assert_holds("a/b/file", "first");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(keeps_mode_owner_attributes_and_a_link),
        scratch_test(keeps_hard_links_together),
        scratch_test(refuses_a_file_that_changed),
        scratch_test(refuses_a_read_only_file),
        scratch_test(creates_only_what_is_absent),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
