#include "limits/kernel_file.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/text.h"

bool kernel_file_reread(int fd, KernelFile *ret)
{
    ssize_t size = pread(fd, ret->text, sizeof ret->text - 1, 0);

    ret->text[size < 0 ? 0 : size] = '\0';
    return size >= 0;
}

bool kernel_file_read(int dir_fd, const char *path, KernelFile *ret)
{
    AUTO_CLOSE int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC);

    ret->text[0] = '\0';
    return fd >= 0 && kernel_file_reread(fd, ret);
}

uint64_t kernel_file_field(const KernelFile *file, const char *key)
{
    for (const char *at = strstr(file->text, key); at; at = strstr(at + 1, key))
        if (at == file->text || at[-1] == '\n')
            return strtoull(at + strlen(key), NULL, 10);
    return 0;
}

bool word_is_listed(const char *list, const char *word)
{
    while (*list) {
        size_t length = strcspn(list, " ,\n");

        if (length == strlen(word) && strncmp(list, word, length) == 0)
            return true;
        list += length ? length : 1;
    }
    return false;
}

uint64_t kernel_number(int dir_fd, const char *path, uint64_t otherwise)
{
    KernelFile file;
    char *end = NULL;

    if (!kernel_file_read(dir_fd, path, &file))
        return otherwise;

    uint64_t number = strtoull(file.text, &end, 10);

    return end == file.text ? otherwise : number;
}

FILE *kernel_stream(int dir_fd, const char *path)
{
    AUTO_CLOSE int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC);
    FILE *stream = fd < 0 ? NULL : fdopen(fd, "r");

    if (stream)
        take_fd(&fd);
    return stream;
}
