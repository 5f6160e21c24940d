#include "init/fusermount.h"

#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/statfs.h>
#include <sys/un.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/fdpass.h"
#include "base/file.h"
#include "base/fuse_protocol.h"
#include "base/path.h"
#include "base/text.h"

typedef struct {
    FuseRequest request;
    bool unmounts, is_lazy, is_quiet, unmounts_after;
    bool only_waits; /* --auto-unmount, for a mount that is there already. */
    bool tells_version;
    const char *caller; /* The number of the descriptor that leads to the library. */
} Call;

static const struct {
    const char *on, *off;
    FuseFlags flag;
} SWITCHES[] = {
    {"ro", "rw", FUSE_READ_ONLY},        {"noexec", "exec", FUSE_NO_EXEC},
    {"noatime", "atime", FUSE_NO_ATIME}, {"sync", "async", FUSE_SYNC},
    {"dirsync", "", FUSE_DIR_SYNC},      {"default_permissions", "", FUSE_DEFAULT_PERMISSIONS},
};

/* A sandbox has one user, no devices and no set-id programs, and the rest are hints. */
static const char *const WITHOUT_EFFECT[] = {
    "allow_other", "allow_root",  "dev",           "nodev",      "suid",       "nosuid",
    "nonempty",    "large_read",  "diratime",      "nodiratime", "relatime",   "norelatime",
    "lazytime",    "strictatime", "nostrictatime", "-n",         "nolazytime", NULL,
};

static const char *value_of(const char *option, const char *key)
{
    return text_starts_with(option, key) ? option + strlen(key) : NULL;
}

static int apply_option(Call *call, const char *option, Error *err)
{
    FuseRequest *request = &call->request;
    const char *value = NULL;

    for (size_t i = 0; i < ARRAY_LEN(SWITCHES); i++) {
        if (text_equal(option, SWITCHES[i].on))
            request->flags |= SWITCHES[i].flag;
        else if (text_equal(option, SWITCHES[i].off))
            request->flags &= ~(uint32_t)SWITCHES[i].flag;
        else
            continue;
        return 0;
    }
    if (text_equal(option, "auto_unmount"))
        call->unmounts_after = true;
    else if ((value = value_of(option, "fsname=")))
        text_copy(request->source, sizeof request->source, value); /* Labels may be cut short. */
    else if ((value = value_of(option, "subtype=")))
        text_copy(request->subtype, sizeof request->subtype, value);
    else if ((value = value_of(option, "max_read=")))
        request->max_read = (uint32_t)strtoul(value, NULL, 10);
    else if (!text_is_one_of(option, WITHOUT_EFFECT) && !value_of(option, "user=") &&
             !value_of(option, "x-"))
        return error_set(err, EINVAL, "the mount option '%s' is not available in a sandbox",
                         option);
    return 0;
}

/* Commas part them, and a backslash keeps the next character as it is. */
static int apply_options(Call *call, const char *text, Error *err)
{
    AUTO_FREE char *option = xstrdup(text);

    while (*text) {
        size_t length = 0;

        for (; *text && *text != ','; text++) {
            text += text[0] == '\\' && text[1];
            option[length++] = *text;
        }
        option[length] = '\0';
        text += *text == ',';
        if (length && apply_option(call, option, err) < 0)
            return -1;
    }
    return 0;
}

/* The root of a mount whose daemon has died cannot be looked at, but its folder can. */
static int resolve(const char *given, FuseRequest *request, Error *err)
{
    AUTO_FREE char *cwd = getcwd(NULL, 0);
    AUTO_FREE char *path = path_absolute(cwd ?: "/", given);
    AUTO_FREE char *parent = path_parent(path);
    AUTO_FREE char *folder = realpath(parent, NULL);
    char first = 0;

    if (!folder)
        return error_errno(err, "cannot find %s", given);

    bool leads_on = readlink(path, &first, 1) >= 0 || text_equal(path_name(path), "..");
    AUTO_FREE char *real = leads_on ? realpath(path, NULL) : path_join(folder, path_name(path));

    if (!real)
        return error_errno(err, "cannot find %s", given);
    if (!text_copy(request->path, sizeof request->path, real))
        return error_set(err, ENAMETOOLONG, "the path of the mount point is too long");
    return 0;
}

static int parse(int argc, char **argv, Call *call, Error *err)
{
    static const struct option long_options[] = {
        {"unmount", no_argument, NULL, 'u'},       {"lazy", no_argument, NULL, 'z'},
        {"quiet", no_argument, NULL, 'q'},         {"version", no_argument, NULL, 'V'},
        {"auto-unmount", no_argument, NULL, 'U'},  {"comm-fd", required_argument, NULL, 'c'},
        {"options", required_argument, NULL, 'o'}, {0},
    };
    int letter = 0;

    while ((letter = getopt_long(argc, argv, "uzqVo:", long_options, NULL)) > 0 && letter != '?') {
        call->unmounts |= letter == 'u';
        call->is_lazy |= letter == 'z';
        call->is_quiet |= letter == 'q';
        call->tells_version |= letter == 'V';
        call->only_waits |= letter == 'U';
        if (letter == 'c')
            call->caller = optarg;
        if (letter == 'o' && apply_options(call, optarg, err) < 0)
            return -1;
    }
    if (call->tells_version)
        return 0;
    if (letter == '?' || optind != argc - 1)
        return error_set(err, EINVAL, "usage: fusermount3 [-u] [-z] [-q] [-o OPTIONS] MOUNTPOINT");
    return resolve(argv[optind], &call->request, err);
}

static int ask(FuseRequest *request, FuseVerb verb, Attachments *ret, Error *err)
{
    const struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = FUSE_SOCKET};
    AUTO_CLOSE int mounter = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

    request->verb = verb;
    errno = EPIPE;
    if (mounter < 0 || connect(mounter, (const struct sockaddr *)&address, sizeof address) < 0 ||
        fdpass_send(mounter, request, sizeof *request, NULL, 0) < 0 ||
        fdpass_receive(mounter, err, sizeof *err, ret) != sizeof *err)
        return error_errno(err, "cannot reach mcpcage's mounter");
    return err->code ? -1 : 0;
}

static int unmount(FuseRequest *request, bool is_lazy, Error *err)
{
    Attachments none = {0};

    return ask(request, is_lazy ? FUSE_UNMOUNT_LAZILY : FUSE_UNMOUNT, &none, err);
}

static int mount_for(int caller, FuseRequest *request, Error *err)
{
    __attribute__((cleanup(attachments_close))) Attachments connection = {0};
    Error ignored;

    if (ask(request, FUSE_MOUNT, &connection, err) < 0)
        return -1;
    if (fdpass_send(caller, "", 1, connection.fds, connection.count) == 0)
        return 0;
    error_fill_errno(err, "cannot hand the mount to the program");
    (void)unmount(request, true, &ignored);
    return -1;
}

/* The library keeps its end open for as long as it lives. */
static int unmount_after(int caller, FuseRequest *request, Error *err)
{
    struct statfs status;
    char byte = 0;

    (void)setsid(); /* It fails where we lead a group already. */
    if (chdir("/") < 0 || close_fds_except(caller) < 0)
        return error_errno(err, "cannot wait for the program's end");
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fd != caller)
            (void)close(fd);
    while (TEMP_FAILURE_RETRY(read(caller, &byte, 1)) > 0)
        continue;
    /* Otherwise it has been unmounted, or another daemon serves that place by now. */
    if (statfs(request->path, &status) < 0 && (errno == ENOTCONN || errno == ECONNABORTED))
        return unmount(request, true, err);
    return 0;
}

static int carry_out(Call *call, Error *err)
{
    if (call->tells_version)
        return puts("fusermount3 version: 3.0.0 (mcpcage's stand-in)") < 0
                   ? error_errno(err, "cannot write")
                   : 0;
    if (call->unmounts && !call->only_waits)
        return unmount(&call->request, call->is_lazy, err);
    if (!call->caller)
        return error_set(err, EINVAL, "only a FUSE library can mount: _FUSE_COMMFD is not set");

    int caller = (int)strtol(call->caller, NULL, 10);

    if (!call->only_waits && mount_for(caller, &call->request, err) < 0)
        return -1;
    return call->only_waits || call->unmounts_after ? unmount_after(caller, &call->request, err)
                                                    : 0;
}

bool fusermount_is_meant(const char *program)
{
    return program && text_starts_with(path_name(program), "fusermount");
}

int fusermount_main(int argc, char **argv)
{
    Call call = {.caller = getenv("_FUSE_COMMFD")};
    Error err = {0};

    if (parse(argc, argv, &call, &err) == 0 && carry_out(&call, &err) == 0)
        return EXIT_SUCCESS;
    if (!call.is_quiet)
        error_print(&err);
    return EXIT_FAILURE;
}
