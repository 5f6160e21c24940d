/* Lists a folder on the way to a grant as the mounts would: with nothing in it but that way. The
 * official filesystem server, for one, lists each folder above a file before it creates it. What
 * the server gets is a stand-in with empty entries, in a folder that only init can write. */
#include <fcntl.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "init/mediator/call.h"

static const char *way_to(const Rule *rule, const char *folder)
{
    const char *below = rule->rights ? path_below(rule->path, folder) : NULL;

    return below && *below ? below : NULL;
}

static bool leads_anywhere(const Access *access, const char *folder)
{
    for (size_t i = 0; i < access->count; i++)
        if (way_to(&access->items[i], folder))
            return true;
    return false;
}

static void fill(const Access *access, const char *folder, int stand_in)
{
    for (size_t i = 0; i < access->count; i++) {
        const char *way = way_to(&access->items[i], folder);
        AUTO_FREE char *name = way ? xstrndup(way, strcspn(way, "/")) : NULL;

        /* Several ways may start alike, so these can fail. */
        if (name && (access->items[i].is_folder || strchr(way, '/')))
            (void)mkdirat(stand_in, name, 0700);
        else if (name)
            (void)mknodat(stand_in, name, S_IFREG | 0600, 0);
    }
}

long open_way(const Call *call, const char *folder, int flags)
{
    const Access *access = &call->mediator->access;
    char name[32];

    /* Walkers such as find add the last two, and would take the empty entries for the real ones. */
    if ((flags & (O_ACCMODE | O_CREAT | O_DIRECTORY | O_NOFOLLOW | O_NOCTTY)) != O_DIRECTORY ||
        !leads_anywhere(access, folder))
        return PASS_ON;
    text_format(name, sizeof name, "%" PRIx64, text_hash(TEXT_HASH_START, folder, strlen(folder)));
    umask(0);

    bool is_new = mkdirat(access->ways, name, 0700) == 0;
    AUTO_CLOSE int fd = openat(access->ways, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0)
        return PASS_ON;
    if (is_new)
        fill(access, folder, fd);
    return call_give_fd(call, fd, flags & O_CLOEXEC);
}
