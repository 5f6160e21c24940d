#include "fuzz.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>

#include "base/file.h"
#include "base/path.h"

int libfuzzer_entry(const uint8_t *data, size_t size) __asm__("LLVMFuzzerTestOneInput");

int libfuzzer_entry(const uint8_t *data, size_t size)
{
    fuzz_run(data, size);
    return 0;
}

bool fuzz_run(const uint8_t *data, size_t size)
{
    for (const FuzzPart *part = fuzz_parts; size > 0 && part->letter; part++) {
        if (part->letter == (char)data[0]) {
            part->check((Span){(const char *)data + 1, size - 1});
            return true;
        }
    }
    return false;
}

void fuzz_fail(const char *file, int line, const char *condition)
{
    (void)fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, condition);
    abort();
}

uint8_t input_take(Span *input)
{
    if (input->length == 0)
        return 0;
    input->length--;
    return (uint8_t)*input->text++;
}

Span input_cut(Span *input, char separator)
{
    const char *found = memchr(input->text, separator, input->length);
    Span front = {input->text, found ? (size_t)(found - input->text) : input->length};

    input->text += front.length;
    input->length -= front.length;
    input_take(input);
    return front;
}

char *input_text(Span input)
{
    return xstrndup(input.text, input.length);
}

char *input_bytes(Span input)
{
    return memcpy(xcalloc(input.length + 1, 1), input.text, input.length);
}

void input_words(Span input, StrList *words)
{
    while (input.length > 0)
        strlist_take(words, input_text(input_cut(&input, '\n')));
}

static char *folder;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    return remove(path);
}

static void remove_folder(void)
{
    require(nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0);
}

const char *fuzz_folder(void)
{
    if (folder)
        return folder;

    AUTO_FREE char *pattern = path_join(getenv("TMPDIR") ?: "/tmp", "mcpcage-fuzz-XXXXXX");

    require(mkdtemp(pattern) && chdir(pattern) == 0);
    folder = must_have(getcwd(NULL, 0));
    require(atexit(remove_folder) == 0 && clearenv() == 0 && setenv("HOME", folder, 1) == 0);
    return folder;
}

void fuzz_write(const char *path, Span content)
{
    AUTO_FREE char *whole = path_join(fuzz_folder(), path);
    AUTO_CLOSE int fd = open(whole, O_WRONLY | O_CLOEXEC);
    Error err;

    if (fd < 0) {
        AUTO_FREE char *parent = path_parent(whole);

        require(dir_ensure_path(parent, 0700, &err) == 0);
        fd = open(whole, O_WRONLY | O_CREAT | O_CLOEXEC, 0700);
    }
    /* Not O_TRUNC, after which ext4 writes the file out on each close. */
    require(fd >= 0 && fd_write_all(fd, content.text, content.length) == 0 &&
            ftruncate(fd, (off_t)content.length) == 0);
}
