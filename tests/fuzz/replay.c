/* Usage: replay_TARGET SEEDS [FOLDER]
 *
 * Runs a target on each input of its seeds file, or writes those to FOLDER as a corpus. An input is
 * a line, in which \n, \r, \t, \\ and \xNN are bytes, \{N} repeats the next character, and \<PATH>
 * is the content of a file. */
#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "fuzz.h"
#include "unit.h"

enum {
    FILE_MAX = 1024 * 1024
};

static char *read_whole(const char *path, size_t *ret_size)
{
    char *text = NULL;
    Error err;

    if (file_read(AT_FDCWD, path, FILE_MAX, &text, ret_size, &err) < 0) {
        error_print(&err);
        exit(1);
    }
    return text;
}

/* `rest` begins after the backslash. */
static void unescape(Span *rest, FILE *out)
{
    int byte = input_take(rest);

    if (byte == '<') {
        size_t size = 0;
        AUTO_FREE char *path = input_text(input_cut(rest, '>'));
        AUTO_FREE char *content = read_whole(path, &size);

        require(fwrite(content, 1, size, out) == size);
        return;
    }
    if (byte == '{') {
        AUTO_FREE char *count = input_text(input_cut(rest, '}'));
        int repeated = input_take(rest);

        for (long left = strtol(count, NULL, 10); left > 0; left--)
            require(fputc(repeated, out) != EOF);
        return;
    }
    if (byte == 'x') {
        char digits[3] = "";

        for (size_t i = 0; i < 2; i++) {
            digits[i] = (char)input_take(rest);
            require(isxdigit((uint8_t)digits[i]));
        }
        byte = (int)strtol(digits, NULL, 16);
    } else if (byte != '\\') {
        require(byte == 'n' || byte == 'r' || byte == 't');
        byte = byte == 'n' ? '\n' : byte == 'r' ? '\r' : '\t';
    }
    require(fputc(byte, out) != EOF);
}

/* The result has no room to spare, so that a sanitizer sees a read past its end. */
static Span decode(Span line)
{
    char *bytes = NULL;
    size_t size = 0;
    FILE *out = must_have(open_memstream(&bytes, &size));

    while (line.length > 0) {
        uint8_t byte = input_take(&line);

        if (byte == '\\')
            unescape(&line, out);
        else
            require(fputc(byte, out) != EOF);
    }
    require(fclose(out) == 0);
    return (Span){must_have(realloc(bytes, size)), size};
}

typedef struct {
    const char *path;
    Span *items; /* One for each line. A comment's is absent. */
    size_t count;
} Seeds;

/* All are read at once, since a target may change the working folder. */
static Seeds seeds_read(const char *path)
{
    AUTO_FREE char *text = read_whole(path, NULL);
    Seeds seeds = {.path = path};

    for (Span rest = span_of(text); rest.length > 0;) {
        Span line = input_cut(&rest, '\n');

        *LIST_APPEND(&seeds) = line.length > 0 && line.text[0] != '#' ? decode(line) : (Span){0};
    }
    return seeds;
}

static void seeds_clear(Seeds *seeds)
{
    for (size_t i = 0; i < seeds->count; i++)
        free((char *)seeds->items[i].text);
    free(seeds->items);
}

static void save(const char *folder, size_t line, Span input)
{
    AUTO_FREE char *path = xasprintf("%s/line-%zu", folder, line);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

    require(fd >= 0 && fd_write_all(fd, input.text, input.length) == 0);
}

static void every_part_has_seeds_and_holds_for_them(void **state)
{
    const Seeds *seeds = *state;
    bool is_seeded[UINT8_MAX + 1] = {false};

    for (size_t i = 0; i < seeds->count; i++) {
        const uint8_t *input = (const uint8_t *)seeds->items[i].text;

        if (!input)
            continue;
        print_error("%s:%zu\n", seeds->path, i + 1); /* A failure ends the process. */
        assert_true(fuzz_run(input, seeds->items[i].length));
        is_seeded[input[0]] = true;
    }
    for (const FuzzPart *part = fuzz_parts; part->letter; part++)
        assert_true(is_seeded[(uint8_t)part->letter]);
}

int main(int argc, char **argv)
{
    require(argc == 2 || argc == 3);

    __attribute__((cleanup(seeds_clear))) Seeds seeds = seeds_read(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(every_part_has_seeds_and_holds_for_them, &seeds),
    };

    if (argc == 2)
        return cmocka_run_group_tests(tests, NULL, NULL);
    for (size_t i = 0; i < seeds.count; i++)
        if (seeds.items[i].text)
            save(argv[2], i + 1, seeds.items[i]);
    return 0;
}
