/* A library's failure for want of memory looks like "no such file" or "not JSON" to its caller, and
 * a path that seems absent goes unguarded. So it ends the process here, for every caller at once.
 * meson.build has the linker send the calls of the C library's functions below through this file.
 */
#include "cli/no_memory.h"

#include <errno.h>
#include <event2/event.h>
#include <jansson.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/error.h"
#include "base/exit_code.h"

static void *unless_starved(void *result)
{
    if (!result && errno == ENOMEM)
        out_of_memory();
    return result;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define WRAP(name, parameters, arguments)                     \
    void *real_##name parameters __asm__("__real_" #name);    \
    void *checked_##name parameters __asm__("__wrap_" #name); \
    void *checked_##name parameters                           \
    {                                                         \
        return unless_starved(real_##name arguments);         \
    }
// NOLINTEND(bugprone-macro-parentheses)

WRAP(fdopendir, (int fd), (fd))
WRAP(getcwd, (char *buffer, size_t size), (buffer, size))
WRAP(opendir, (const char *path), (path))
WRAP(realpath, (const char *path, char *buffer), (path, buffer))

static void *allocate(size_t size)
{
    return must_have(malloc(size ?: 1));
}

static void *reallocate(void *old, size_t size)
{
    return must_have(realloc(old, size ?: 1));
}

/* libevent gives up by itself where it cannot get its first descriptors. */
static void on_fatal_event_error(int code)
{
    Error err;

    (void)code;
    error_fill_errno(&err, "the event loop failed");
    error_print(&err);
    _exit(EXIT_REFUSED);
}

void no_memory_make_fatal(void)
{
    json_set_alloc_funcs(allocate, free);
    event_set_fatal_callback(on_fatal_event_error);
#ifdef EVENT_SET_MEM_FUNCTIONS_IMPLEMENTED
    event_set_mem_functions(allocate, reallocate, free);
#endif
}
