#include "scratch.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/file.h"

static void a_link_is_followed_only_to_a_plain_file(void **state)
{
    static const char *const unfit[] = {"fifo", "/dev/null", "/proc/self/status", "."};
    char text[8] = "";

    (void)state;
    scratch_write("file", "text");
    assert_int_equal(mkfifo("fifo", 0600), 0);
    assert_int_equal(symlink("file", "link"), 0);

    AUTO_CLOSE int fd = open_regular("link");

    assert_int_equal(read(fd, text, sizeof text - 1), 4);
    for (size_t i = 0; i < ARRAY_LEN(unfit); i++) {
        assert_int_equal(unlink("link"), 0);
        assert_int_equal(symlink(unfit[i], "link"), 0);
        assert_int_equal(access("link", R_OK), 0);
        assert_int_equal(open_regular("link"), -1);
        assert_int_equal(errno, EINVAL);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_link_is_followed_only_to_a_plain_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
