/* Makes and removes names where a rule allows that and Landlock does not, and moves all. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "init/mediator/call.h"

typedef struct {
    Name name;
    Spot spot;
} Place;

static void place_close(Place *place)
{
    spot_close(&place->spot);
}

#define AUTO_PLACE __attribute__((cleanup(place_close)))

/* Whether the two arguments from `index` on name a place that the server may write. */
static bool find_writable(const Call *call, size_t index, Place *place)
{
    if (name_read(call, call->args[index], call->args[index + 1], &place->name) < 0)
        return false;
    if (!place->name.is_redirected && !(call->mediator->access.withheld & ALLOW_WRITE))
        return false;
    return spot_of_place(call, &place->name, &place->spot) == 0 &&
           (place->spot.rule->rights & ALLOW_WRITE);
}

static bool needs_us(const Place *place)
{
    return place->name.is_redirected || !(place->spot.rule->kernel & ALLOW_WRITE);
}

static bool is_pinned(const Call *call, const Place *place)
{
    return access_is_pinned(&call->mediator->access, place->spot.path);
}

long handle_mkdir(const Call *call)
{
    AUTO_PLACE Place place = {.spot = SPOT_NONE};

    if (!find_writable(call, 0, &place) || !needs_us(&place))
        return PASS_ON;
    call_adopt_umask(call);
    return result_of(mkdirat(place.spot.fd, place.spot.leaf, (mode_t)call->args[2]));
}

long handle_mknod(const Call *call)
{
    AUTO_PLACE Place place = {.spot = SPOT_NONE};
    mode_t mode = (mode_t)call->args[2];

    if (S_ISCHR(mode) || S_ISBLK(mode) || !find_writable(call, 0, &place) || !needs_us(&place) ||
        is_pinned(call, &place))
        return PASS_ON;
    call_adopt_umask(call);
    return result_of(mknodat(place.spot.fd, place.spot.leaf, mode, 0));
}

long handle_symlink(const Call *call)
{
    AUTO_PLACE Place place = {.spot = SPOT_NONE};
    char content[PATH_MAX];

    if (!find_writable(call, 1, &place) || !needs_us(&place) || is_pinned(call, &place) ||
        call_read_text(call, call->args[0], content, sizeof content) < 0)
        return PASS_ON;
    return result_of(symlinkat(content, place.spot.fd, place.spot.leaf));
}

long handle_unlink(const Call *call)
{
    AUTO_PLACE Place place = {.spot = SPOT_NONE};

    if (!find_writable(call, 0, &place) || !needs_us(&place))
        return PASS_ON;
    if (is_pinned(call, &place))
        return -EBUSY; /* As for a mount point. */
    return result_of(unlinkat(place.spot.fd, place.spot.leaf, (int)call->args[2]));
}

static int find_place(const Call *call, size_t index, Place *place)
{
    int result = name_read(call, call->args[index], call->args[index + 1], &place->name);

    if (result == 0)
        result = spot_of_place(call, &place->name, &place->spot);
    if (result != 0)
        return result;
    if (!(place->spot.rule->rights & ALLOW_WRITE))
        return -EACCES;
    return is_pinned(call, place) ? -EBUSY : 0;
}

/* Moves and links stay within one grant, as they would within one mount. Landlock allows them
 * between two, so neither is ever passed on: a server could give a granted file a second name in
 * its own home, and keep it when the grant has been taken away. */
long handle_rename(const Call *call)
{
    AUTO_PLACE Place from = {.spot = SPOT_NONE};
    AUTO_PLACE Place to = {.spot = SPOT_NONE};
    unsigned flags = (unsigned)call->args[4];
    int result = flags & RENAME_WHITEOUT ? -EPERM : find_place(call, 0, &from);

    if (result == 0)
        result = find_place(call, 2, &to);
    if (result != 0)
        return result;
    if (from.spot.rule != to.spot.rule)
        return -EXDEV;
    return result_of(renameat2(from.spot.fd, from.spot.leaf, to.spot.fd, to.spot.leaf, flags));
}

long handle_link(const Call *call)
{
    AUTO_PLACE Place from = {.spot = SPOT_NONE};
    AUTO_PLACE Place to = {.spot = SPOT_NONE};
    int asked = (int)call->args[4];
    int flags = (asked & AT_EMPTY_PATH) | (asked & AT_SYMLINK_FOLLOW ? 0 : AT_SYMLINK_NOFOLLOW);
    int result = name_read(call, call->args[0], call->args[1], &from.name);

    if (result == 0)
        result = spot_of_file(call, &from.name, flags, &from.spot);
    if (result == 0)
        result = find_place(call, 2, &to);
    if (result != 0)
        return result;
    if (from.spot.rule != to.spot.rule)
        return -EXDEV;
    return result_of(linkat(AT_FDCWD, handle_of(from.spot.fd).text, to.spot.fd, to.spot.leaf,
                            AT_SYMLINK_FOLLOW));
}
