/* Unix sockets, where Landlock is too old to judge them.
 *
 * The server never holds one that could still connect. `socket` gives it a stand-in that is
 * connected already, and `connect` and `bind` put a real one in its place. So when those two name
 * any other family they can be passed on: swapping the arguments for a unix socket's gains nothing.
 */
#include <fcntl.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/landlock.h"
#include "base/text.h"
#include "init/mediator/call.h"

typedef struct {
    struct sockaddr_un local;
    socklen_t size;
} Address;

long handle_socket(const Call *call)
{
    int type = (int)call->args[1];
    int ends[2];

    if ((type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)) != SOCK_STREAM)
        return -EACCES;
    if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;

    long result = call_give_fd(call, ends[0], type & SOCK_CLOEXEC);

    close_fd(&ends[0]);
    close_fd(&ends[1]);
    return result;
}

static bool read_unix_address(const Call *call, Address *address)
{
    *address = (Address){.size = (socklen_t)call->args[2]};
    return address->size >= sizeof(sa_family_t) && address->size <= sizeof address->local &&
           call_read(call, call->args[1], &address->local, address->size) == 0 &&
           address->local.sun_family == AF_UNIX;
}

/* Init's own Landlock scope keeps the host's names out of reach. Without one, all are refused. */
static bool is_unscoped_abstract(const Call *call, const Address *address)
{
    return !address->local.sun_path[0] &&
           call->mediator->settings->landlock_abi < LANDLOCK_ABI_SCOPES;
}

static long put_in_place(const Call *call, int socket_fd)
{
    int number = (int)call->args[0];
    char file[32];

    text_format(file, sizeof file, "fdinfo/%d", number);

    long flags = proc_field(call->mediator->family->proc_fd, call->thread, file, "flags:", 8);

    if (flags < 0 || fcntl(socket_fd, F_SETFL, (int)flags & O_NONBLOCK) < 0)
        return -EBADF;
    return call_replace_fd(call, number, socket_fd, flags & O_CLOEXEC);
}

/* The socket must know the very name that the caller gave, so a descriptor cannot stand for its
 * folder. A child binds it under the server's own Landlock rules instead. */
static int bind_as_server(const Call *call, int socket_fd, const Address *address)
{
    char cwd[32];
    int status = 0;

    text_format(cwd, sizeof cwd, "/proc/%d/cwd", call->thread);
    call_adopt_umask(call);

    pid_t child = fork();

    if (child == 0) {
        if ((address->local.sun_path[0] != '/' && chdir(cwd) < 0) ||
            syscall(SYS_landlock_restrict_self, call->mediator->ruleset, 0) < 0 ||
            bind(socket_fd, (const struct sockaddr *)&address->local, address->size) < 0)
            _exit(errno);
        _exit(0);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return -errno;
    return WIFEXITED(status) ? -WEXITSTATUS(status) : -EINTR;
}

long handle_bind(const Call *call)
{
    Address address;

    if (!read_unix_address(call, &address))
        return PASS_ON;
    if (is_unscoped_abstract(call, &address))
        return -EACCES;

    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int result = fd < 0 ? -errno : bind_as_server(call, fd, &address);

    if (result < 0)
        return result;
    return listen(fd, SOMAXCONN) < 0 ? -errno : put_in_place(call, fd);
}

static bool is_served_by_kin(const Call *call, int socket_fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;

    return getsockopt(socket_fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           (peer.pid == getpid() || is_traced_by_us(call, peer.pid));
}

/* Where the server can write, a socket may be its own. Only connecting tells. */
static int connect_by_path(const Call *call, int socket_fd, const Address *address)
{
    struct sockaddr_un ours = {.sun_family = AF_UNIX};
    AUTO_SPOT Spot file = SPOT_NONE;
    Name name = {.folder = AT_FDCWD};

    memcpy(name.text, address->local.sun_path, sizeof address->local.sun_path);

    int result = spot_of_file(call, &name, 0, &file);

    if (result < 0)
        return result;
    if (!(file.rule->rights & (ALLOW_SOCKETS | ALLOW_WRITE)))
        return -EACCES;
    text_copy(ours.sun_path, sizeof ours.sun_path, handle_of(file.fd).text);
    if (connect(socket_fd, (struct sockaddr *)&ours, sizeof ours) < 0)
        return -errno;
    return (file.rule->rights & ALLOW_SOCKETS) || is_served_by_kin(call, socket_fd) ? 0 : -EACCES;
}

long handle_connect(const Call *call)
{
    Address address;

    if (!read_unix_address(call, &address))
        return PASS_ON;
    if (is_unscoped_abstract(call, &address))
        return -EACCES;

    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return -errno;

    long result = address.local.sun_path[0]
                      ? connect_by_path(call, fd, &address)
                      : result_of(connect(fd, (struct sockaddr *)&address.local, address.size));

    return result < 0 ? result : put_in_place(call, fd);
}
