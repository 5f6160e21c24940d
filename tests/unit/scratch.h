/* A temporary folder for each test, which is also its working folder and its home. */
#pragma once

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "unit.h"

#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)

/* Leaves the folder's real path in *state, and only HOME in the environment. */
static inline int scratch_enter(void **state)
{
    char pattern[] = "/tmp/mcpcage-unit-XXXXXX";

    if (!mkdtemp(pattern) || chdir(pattern) < 0 || clearenv() != 0)
        return -1;
    *state = getcwd(NULL, 0);
    return *state ? setenv("HOME", *state, 1) : -1;
}

static inline int scratch_remove(const char *path, const struct stat *status, int type,
                                 struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    return remove(path);
}

static inline int scratch_leave(void **state)
{
    int result = chdir("/") < 0 ? -1 : nftw(*state, scratch_remove, 16, FTW_DEPTH | FTW_PHYS);

    free(*state);
    return result;
}

static inline void scratch_write_bytes(const char *path, const char *mode, const void *bytes,
                                       size_t size)
{
    FILE *file = fopen(path, mode);

    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

static inline void scratch_write(const char *path, const char *text)
{
    scratch_write_bytes(path, "we", text, strlen(text));
}
