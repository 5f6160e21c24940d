#include "plan/program/binary.h"

#include <elf.h>
#include <limits.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/program/install.h"
#include "plan/program/places.h"
#include "plan/system.h"

enum {
#ifdef __aarch64__
    THIS_MACHINE = EM_AARCH64,
#else
    THIS_MACHINE = EM_X86_64,
#endif
    MAX_SEGMENTS = 64,
    MAX_DYNAMIC_ENTRIES = 256,
    MAX_FOLDERS = 64,
};

typedef struct {
    int fd;
    Elf64_Phdr segments[MAX_SEGMENTS];
    size_t segment_count;
} Image;

typedef struct {
    char *loader;
    StrList libraries;
    StrList folders; /* Where they are searched for, with $ORIGIN filled in. */
} Needs;

bool file_head_read(const Found *file, FileHead *ret)
{
    AUTO_CLOSE int fd = place_open_file(&file->path);
    ssize_t size = fd < 0 ? -1 : read(fd, ret->bytes, sizeof ret->bytes - 1);

    if (size < 0)
        return false;
    ret->size = (size_t)size;
    ret->bytes[size] = '\0';
    return true;
}

bool file_head_is_binary(const FileHead *head)
{
    return head->size >= sizeof(Elf32_Ehdr) && memcmp(head->bytes, ELFMAG, SELFMAG) == 0;
}

bool file_head_is_native(const FileHead *head)
{
    Elf64_Ehdr header;

    if (!file_head_is_binary(head) || head->size < sizeof header)
        return false;
    memcpy(&header, head->bytes, sizeof header);
    return header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_machine == THIS_MACHINE;
}

static size_t read_at(const Image *image, uint64_t offset, void *bytes, size_t size)
{
    ssize_t got = offset > INT64_MAX ? -1 : pread(image->fd, bytes, size, (off_t)offset);

    return got < 0 ? 0 : (size_t)got;
}

/* Empty if it cannot be read whole. */
static char *read_string(const Image *image, uint64_t offset)
{
    char text[PATH_MAX];
    size_t size = read_at(image, offset, text, sizeof text);

    return xstrdup(memchr(text, '\0', size) ? text : "");
}

static uint64_t offset_of_address(const Image *image, uint64_t address)
{
    for (size_t i = 0; i < image->segment_count; i++) {
        const Elf64_Phdr *segment = &image->segments[i];

        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return address - segment->p_vaddr + segment->p_offset;
    }
    return INT64_MAX;
}

static void add_folders(const char *list, const char *origin, StrList *folders)
{
    AUTO_STRLIST StrList entries = {0};

    strlist_split(&entries, list, ":");
    for (size_t i = 0; i < entries.count && folders->count < MAX_FOLDERS; i++) {
        const char *entry = entries.items[i];

        if (text_starts_with(entry, "$ORIGIN"))
            strlist_addf(folders, "%s%s", origin, entry + strlen("$ORIGIN"));
        else if (text_starts_with(entry, "${ORIGIN}"))
            strlist_addf(folders, "%s%s", origin, entry + strlen("${ORIGIN}"));
        else if (entry[0] == '/')
            strlist_add(folders, entry);
    }
}

static void read_dynamic(const Image *image, uint64_t offset, const char *origin, Needs *needs)
{
    Elf64_Dyn entries[MAX_DYNAMIC_ENTRIES];
    size_t available = read_at(image, offset, entries, sizeof entries) / sizeof entries[0];
    size_t count = 0;
    uint64_t strings = INT64_MAX;

    for (; count < available && entries[count].d_tag != DT_NULL; count++)
        if (entries[count].d_tag == DT_STRTAB)
            strings = offset_of_address(image, entries[count].d_un.d_ptr);
    for (size_t i = 0; i < count; i++) {
        Elf64_Sxword tag = entries[i].d_tag;

        if (tag != DT_NEEDED && tag != DT_RUNPATH && tag != DT_RPATH)
            continue;

        AUTO_FREE char *text = read_string(image, strings + entries[i].d_un.d_val);

        if (tag != DT_NEEDED)
            add_folders(text, origin, &needs->folders);
        else if (*text)
            strlist_add(&needs->libraries, text);
    }
}

/* A broken file needs nothing: the kernel will say what is wrong with it. */
static void read_needs(const Found *binary, Needs *needs)
{
    AUTO_CLOSE int fd = place_open_file(&binary->path);
    AUTO_FREE char *origin = path_parent(binary->path.real);
    Image image = {.fd = fd};
    Elf64_Ehdr header;

    if (fd < 0 || read_at(&image, 0, &header, sizeof header) != sizeof header ||
        header.e_phentsize != sizeof image.segments[0] || header.e_phnum > MAX_SEGMENTS)
        return;
    image.segment_count =
        read_at(&image, header.e_phoff, image.segments, header.e_phnum * sizeof image.segments[0]) /
        sizeof image.segments[0];
    for (size_t i = 0; i < image.segment_count; i++) {
        if (image.segments[i].p_type == PT_INTERP && !needs->loader)
            needs->loader = read_string(&image, image.segments[i].p_offset);
        if (image.segments[i].p_type == PT_DYNAMIC && needs->libraries.count == 0)
            read_dynamic(&image, image.segments[i].p_offset, origin, needs);
    }
}

static void needs_clear(Needs *needs)
{
    free(needs->loader);
    strlist_clear(&needs->libraries);
    strlist_clear(&needs->folders);
}

/* A header can name any file, so only a real library is shown. Its folder comes with it where that
 * is plainly a folder of libraries, since more may be loaded from there later. */
static bool show_library(Finder *finder, const Found *library)
{
    AUTO_FREE char *path = path_parent(library->path.real);
    AUTO_FOUND Found folder = {0};
    FileHead head;

    if (!file_head_read(library, &head) || !file_head_is_native(&head))
        return false;
    if (!finder_shows(finder, library->path.real) && !install_show_runtime(finder, library) &&
        (text_equal(path_name(path), "lib") || text_equal(path_name(path), "lib64")) &&
        !place_is_shared(finder->query, path) && finder_try(finder, library, path, &folder))
        finder_show(finder, &folder, "its libraries", false);
    finder_show(finder, library, "a library", false);
    return true;
}

static bool try_library(Finder *finder, const Found *binary, const char *path, FoundList *queue)
{
    AUTO_FOUND Found library = {0};

    if (!finder_try(finder, binary, path, &library) || !show_library(finder, &library))
        return false;
    if (!system_covers(library.path.real) &&
        finder_first_visit(finder, "library", library.path.real))
        found_list_take(queue, &library);
    return true;
}

static void show_libraries(Finder *finder, const Found *binary, const Needs *needs,
                           FoundList *queue)
{
    for (size_t i = 0; i < needs->libraries.count; i++) {
        const char *name = needs->libraries.items[i];
        bool done = name[0] == '/' && try_library(finder, binary, name, queue);

        for (size_t j = 0; !done && !strchr(name, '/') && j < needs->folders.count; j++) {
            AUTO_FREE char *path = path_join(needs->folders.items[j], name);

            done = try_library(finder, binary, path, queue);
        }
    }
}

static int show_loader(Finder *finder, const Found *binary, const char *path, Error *err)
{
    AUTO_FOUND Found loader = {0};

    if (finder_reach(finder, binary, path, &loader, err) < 0)
        return error_wrap(err, "the loader of %s", binary->named);
    if (!show_library(finder, &loader))
        return error_set(err, EACCES, "the loader of %s, %s, is not a program", binary->named,
                         path);
    return 0;
}

int binary_show_needs(Finder *finder, const Found *binary, Error *err)
{
    __attribute__((cleanup(needs_clear))) Needs needs = {0};
    FoundList queue = {0};

    read_needs(binary, &needs);
    if (needs.loader && needs.loader[0] == '/' &&
        show_loader(finder, binary, needs.loader, err) < 0)
        return -1;
    show_libraries(finder, binary, &needs, &queue);
    for (size_t i = 0; i < queue.count; i++) {
        AUTO_FOUND Found library = queue.items[i];
        __attribute__((cleanup(needs_clear))) Needs more = {0};

        read_needs(&library, &more);
        /* A program's RPATH serves its libraries too. */
        for (size_t j = 0; j < needs.folders.count; j++)
            strlist_add_once(&more.folders, needs.folders.items[j]);
        show_libraries(finder, &library, &more, &queue);
    }
    free(queue.items);
    return 0;
}
