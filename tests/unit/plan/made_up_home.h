/* A made-up home folder for each test of program_find. In paths, arguments and file contents, "~"
 * stands for it, and the results are written that way too. */
#pragma once

#include "unit.h"

#include "plan/program.h"

int home_setup(void **state);
int home_teardown(void **state);

#define HOME_TEST(name) cmocka_unit_test_setup_teardown(name, home_setup, home_teardown)

/* The result lasts until the test ends. */
const char *expand(const char *text);

/* Each makes the folders on its way. */
void put_folder(const char *path);
void put_file(const char *path, const char *content);
void put_script(const char *path, const char *content);
void put_copy(const char *path, const char *source);
void put_binary(const char *path);
void put_link(const char *path, const char *target);

/* Stand-in runtimes, and a virtual environment of one. */
void put_node(const char *prefix);
void put_python(const char *prefix);
void put_venv(const char *folder, const char *base);

void set_cwd(const char *path);
void set_search_path(const char *folders);
void grant_read(const char *path);
void grant_write(const char *path);

/* As if an earlier run had been able to write there. */
void remember_writable(const char *path);

/* Both take a command line with a space between its words. */
const Program *find(const char *line);
const Error *find_failure(const char *line);

/* Of the last search: what it shows outside the system, sorted and without what lies in another
 * part; the links on the way; its warnings; its PATH; and its variables. */
const char *shown(void);
const char *links(void);
const char *warnings(void);
const char *path_inside(void);
const char *variables(void);

#define assert_shows(line, expected)            \
    do {                                        \
        find(line);                             \
        assert_string_equal(shown(), expected); \
    } while (0)

#define assert_runs(line, path) assert_string_equal(find(line)->executable, expand(path))
