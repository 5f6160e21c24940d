#include "backend/container/berth.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/random.h"
#include "base/remove.h"
#include "base/text.h"

#define NAME_PREFIX "mcpcage-"
#define SOCKET_NAME "control"
#define NETWORK_MARK "has-network"

enum {
    MAX_BERTHS = 65536,
    MAX_TRIES = 8,
};

static bool remove_network(const Berth *berth, const Engine *engine)
{
    AUTO_FREE char *listing = NULL;
    Error ignored;

    if (faccessat(berth->fd, NETWORK_MARK, F_OK, 0) < 0 ||
        engine_ask(engine, WORDS("network", "rm", berth->name), NULL, &ignored) == 0)
        return true;
    return engine_ask(engine, WORDS("network", "ls", "--format={{.Name}}"), &listing, &ignored) ==
               0 &&
           !strstr(listing, berth->name);
}

void berth_remove(const Berth *berth, const Engine *engine, bool may_have_container)
{
    AUTO_FREE char *parent = path_parent(berth->path);
    AUTO_CLOSE int parent_fd = open_no_links(AT_FDCWD, parent, O_RDONLY | O_DIRECTORY, 0);
    Error ignored; /* Mostly, that there is no such container. The rest waits for a sweep. */

    if (may_have_container)
        (void)engine_ask(engine, WORDS("rm", "--force", "--volumes", berth->name), NULL, &ignored);
    if (remove_network(berth, engine) && parent_fd >= 0)
        (void)remove_tree(parent_fd, berth->name, &ignored);
}

/* Fails where another process holds it, or has just removed it. */
static bool take(const char *parent, const char *name, Berth *berth)
{
    struct stat status;

    berth->name = xstrdup(name);
    berth->path = path_join(parent, name);
    berth->fd = open_no_links(AT_FDCWD, berth->path, O_RDONLY | O_DIRECTORY, 0);
    return berth->fd >= 0 && flock(berth->fd, LOCK_EX | LOCK_NB) == 0 &&
           fstat(berth->fd, &status) == 0 && status.st_nlink > 0;
}

static int sweep(const char *parent, const Engine *engine, Error *err)
{
    AUTO_STRLIST StrList names = {0};

    if (dir_list(AT_FDCWD, parent, MAX_BERTHS, &names, err) < 0)
        return -1;
    for (size_t i = 0; i < names.count; i++) {
        __attribute__((cleanup(berth_close))) Berth dead = BERTH_NONE;

        if (text_starts_with(names.items[i], NAME_PREFIX) && take(parent, names.items[i], &dead))
            berth_remove(&dead, engine, true);
    }
    return 0;
}

int berth_make(const Plan *plan, const Engine *engine, Berth *ret, Error *err)
{
    AUTO_FREE char *parent = xasprintf("%s/containers/%s", plan->territory.store, engine->name);

    if (dir_ensure_path(parent, 0700, err) < 0 || sweep(parent, engine, err) < 0)
        return -1;
    /* Another start's sweep can get to a new folder before our lock does. */
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        AUTO_FREE char *name =
            xasprintf(NAME_PREFIX "%.38s-%s", plan->policy->name, random_hex(16).text);
        AUTO_FREE char *path = path_join(parent, name);
        Berth berth = BERTH_NONE;

        if (mkdir(path, 0700) < 0)
            return error_errno(err, "cannot make %s", path);
        if (take(parent, name, &berth)) {
            *ret = berth;
            return 0;
        }
        berth_close(&berth);
    }
    return error_errno(err, "cannot lock a folder in %s", parent);
}

const char *berth_id(const Berth *berth)
{
    return strrchr(berth->name, '-') + 1;
}

int berth_listen(const Berth *berth, const Plan *plan, int *ret_fd, char **ret_path, Error *err)
{
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    /* The store's own path may be longer than an address. */
    text_format(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" SOCKET_NAME,
                berth->fd);
    if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof address) < 0 ||
        fchmodat(berth->fd, SOCKET_NAME, 0600, 0) < 0 ||
        (plan->changes_user &&
         fchownat(berth->fd, SOCKET_NAME, plan->host_uid, plan->host_gid, 0) < 0) ||
        listen(fd, 1) < 0)
        return error_errno(err, "cannot make a socket in %s", berth->path);
    *ret_fd = take_fd(&fd);
    *ret_path = path_join(berth->path, SOCKET_NAME);
    return 0;
}

int berth_write(const Berth *berth, const char *name, const char *text, mode_t mode,
                char **ret_path, Error *err)
{
    AUTO_CLOSE int fd = openat(berth->fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (fd < 0 || fd_write_all(fd, text, strlen(text)) < 0 || fchmod(fd, mode) < 0)
        return error_errno(err, "cannot write %s/%s", berth->path, name);
    if (ret_path)
        *ret_path = path_join(berth->path, name);
    return 0;
}

int berth_make_network(const Berth *berth, const Engine *engine, Error *err)
{
    AUTO_STRLIST StrList args = {0};

    /* Docker keeps its bridges apart by itself. */
    words_add(&args, WORDS("network", "create", "--driver=bridge"));
    if (engine->is_podman)
        words_add(&args, WORDS("--opt=isolate=true", "--disable-dns"));
    strlist_add(&args, berth->name);
    if (berth_write(berth, NETWORK_MARK, "", 0600, NULL, err) < 0)
        return -1;
    return engine_call(engine, &args, ENGINE_ANSWER_MS, NULL, err);
}

void berth_close(Berth *berth)
{
    free(berth->name);
    free(berth->path);
    close_fd(&berth->fd);
    *berth = BERTH_NONE;
}
