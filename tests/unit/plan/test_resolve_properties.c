/* resolve_path against the kernel, in random trees of folders, files and links. */
#include "scratch.h"
#include "seeded.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/resolve.h"

enum {
    TREES = 30,
    PATHS_IN_A_TREE = 200,
};

/* Each looks like the start of another, or like "..". */
static const char *const NAMES[] = {"a", "ab", "a b", "..a"};

typedef struct {
    size_t found, through_links, planted, escapes;
} Tally;

static char *random_path(const char *start, size_t steps)
{
    static const char *const others[] = {"..", "..", ".", "/."};
    AUTO_STRLIST StrList parts = {0};

    strlist_add(&parts, start);
    for (size_t left = 1 + random_below(steps); left > 0; left--)
        strlist_add(&parts, random_below(4) ? ONE_OF(NAMES) : ONE_OF(others));
    return strlist_join(&parts, "/");
}

/* `folders` begins with the top, and gains those that are made. */
static void make_tree(StrList *folders, StrList *links)
{
    const char *const starts[] = {".", "..", folders->items[0]};

    assert_int_equal(mkdir(folders->items[0], 0700), 0);
    for (size_t i = 0; i < folders->count && i < 8; i++) {
        for (size_t j = 0; j < ARRAY_LEN(NAMES); j++) {
            AUTO_FREE char *path = path_join(folders->items[i], NAMES[j]);
            AUTO_FREE char *target = random_path(ONE_OF(starts), 2);
            size_t kind = j == 0 ? 0 : random_below(5);

            if (kind < 2) {
                assert_int_equal(mkdir(path, 0700), 0);
                strlist_add(folders, path);
            } else if (kind < 4) {
                assert_int_equal(symlink(target, path), 0);
                strlist_add(links, path);
            } else {
                scratch_write(path, "");
            }
        }
    }
}

/* Where the kernel takes `path`, or NULL and errno. */
static char *kernels_path(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);
    AUTO_FREE char *name = xasprintf("/proc/self/fd/%d", fd);
    char real[4096] = "";

    return fd >= 0 && readlink(name, real, sizeof real - 1) > 0 ? xstrdup(real) : NULL;
}

/* By climbing from the folder, and so without comparing any text. */
static bool folder_is_in(const char *folder, const char *area)
{
    AUTO_FREE char *path = xstrdup(folder);
    struct stat wanted;
    struct stat here;

    assert_int_equal(stat(area, &wanted), 0);
    for (ino_t below = 0; stat(path, &here) == 0 && here.st_ino != below; below = here.st_ino) {
        if (here.st_dev == wanted.st_dev && here.st_ino == wanted.st_ino)
            return true;

        AUTO_FREE char *lower = path;

        path = path_join(lower, "..");
    }
    return false;
}

static void check_path(const Territory *territory, const char *path, Tally *tally,
                       StrList *by_trust)
{
    AUTO_FREE char *real = kernels_path(path);
    int refusal = real ? 0 : errno;
    AUTO_RESOLVED Resolved ours = {0};
    Error err;
    bool is_resolved = resolve_path(territory, path, &ours, &err) == 0;

    assert_property(is_resolved == (refusal != ELOOP), path);
    assert_property(ours.exists == (real != NULL), path);
    if (!real)
        return;
    assert_property(text_equal(ours.real, real), path);

    AUTO_FREE char *parent = path_parent(real);
    bool stays =
        folder_is_in(S_ISDIR(ours.status.st_mode) ? real : parent, territory->writable.items[0]);

    assert_property(!ours.escape == (!ours.planted || stays), path);
    tally->found++;
    tally->through_links += ours.links.count > 0;
    tally->planted += ours.planted != NULL;
    tally->escapes += ours.escape != NULL;
    strlist_add(&by_trust[!ours.planted], path);
}

/* A path counts as planted exactly if it stops working without the links that a server could have
 * made. */
static void check_tree(const char *top, Tally *tally)
{
    AUTO_STRLIST StrList folders = {0};
    AUTO_STRLIST StrList links = {0};
    StrList by_trust[2] = {0};

    strlist_add(&folders, top);
    make_tree(&folders, &links);

    char *area = folders.items[1 + random_below(2)];
    const Territory territory = {.writable = {(char *[]){area, NULL}, 1}};

    for (int i = 0; i < PATHS_IN_A_TREE; i++) {
        AUTO_FREE char *path = random_path(top, 4);

        check_path(&territory, path, tally, by_trust);
    }
    for (size_t i = 0; i < links.count; i++) {
        AUTO_FREE char *folder = path_parent(links.items[i]);

        if (folder_is_in(folder, area))
            assert_int_equal(unlink(links.items[i]), 0);
    }
    for (size_t is_trusted = 0; is_trusted < 2; is_trusted++) {
        char **paths = by_trust[is_trusted].items;

        for (size_t i = 0; i < by_trust[is_trusted].count; i++)
            assert_property((access(paths[i], F_OK) == 0) == is_trusted, paths[i]);
        strlist_clear(&by_trust[is_trusted]);
    }
}

static void paths_lead_where_the_kernel_takes_them(void **state)
{
    Tally tally = {0};

    for (int i = 0; i < TREES; i++) {
        AUTO_FREE char *top = xasprintf("%s/%d", (char *)*state, i);

        check_tree(top, &tally);
    }
    assert_property(tally.found > tally.through_links && tally.through_links > tally.planted &&
                        tally.planted > tally.escapes && tally.escapes > 0,
                    "the generator, which should reach each case");
}

int main(void)
{
    const struct CMUnitTest tests[] = {scratch_test(paths_lead_where_the_kernel_takes_them)};

    return cmocka_run_group_tests(tests, random_start, NULL);
}
