#include "backend/mounter.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/nsfs.h>
#include <linux/sockios.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "backend/fuse_mounts.h"
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/confine.h"
#include "base/file.h"
#include "base/mount.h"
#include "base/process_tree.h"
#include "base/text.h"
#include "plan/fuse.h"

enum {
    START_TIMEOUT_MS = 30000,
    END_TIMEOUT_MS = 5000,
    REQUEST_TIMEOUT_MS = 1000,
    REST_MS = 20, /* After each request, since our time does not count against the server's. */
    LOOK_PERIOD_MS = 1000,
    STUCK_LOOKS = 5,
};

typedef enum {
    NEWS_NONE, /* Only shows whether the supervisor reads. */
    NEWS_READY,
    NEWS_FAILED,
    NEWS_DONE,
    NEWS_REFUSED,
    NEWS_CUT,
} NewsKind;

typedef struct {
    NewsKind kind;
    Error words;
} News;

typedef struct {
    FuseMounts mounts;
    int supervisor, listener;
    pid_t supervisor_pid;
    uint64_t next_look_ms;
    unsigned stuck_looks;
} Post;

/* News is dropped rather than waited with, since the supervisor may be stuck. */
static void tell(const Post *post, NewsKind kind, const Error *words)
{
    const News news = {kind, *words};

    (void)send(post->supervisor, &news, sizeof news, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* Leaves the sandbox's mount namespace as 0 and its /proc as 1. The client waits for the last
 * holder of its pipes, and init for the last of the control socket. */
static int drop_inheritance(const Sandbox *sandbox, int supervisor)
{
    if (dup2(sandbox->view.fds[READY_FD_MOUNTS], 0) < 0 ||
        dup2(sandbox->view.fds[READY_FD_PROC], 1) < 0 || dup2(1, 2) < 0)
        return -1;
    return close_fds_except(supervisor);
}

static int open_host(Post *post, Error *err)
{
    const Plan *plan = post->mounts.plan;
    FuseSources *sources = &post->mounts.sources;
    uid_t uid = plan->host_uid;
    gid_t gid = plan->host_gid;

    if (plan->changes_user &&
        (setgroups(0, NULL) < 0 || setresgid(gid, gid, gid) < 0 || setresuid(uid, uid, uid) < 0))
        return error_errno(err, "cannot become the user %u:%u", uid, gid);
    post->mounts.host_proc = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    sources->devices = open("/dev", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (post->mounts.host_proc < 0 || sources->devices < 0)
        return error_errno(err, "cannot open /proc and /dev");
    sources->connections = open("/sys/fs/fuse/connections", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return 0;
}

static int enter(Post *post, Error *err)
{
    FuseSources *sources = &post->mounts.sources;
    AUTO_CLOSE int owner = ioctl(0, NS_GET_USERNS);
    struct stat outer;
    struct stat inner;

    if (owner < 0 || setns(owner, CLONE_NEWUSER) < 0)
        return error_errno(err, "cannot join the sandbox's user namespace");
    if (fuse_check_device(err) < 0)
        return -1;
    sources->user_namespace = openat(1, "1/ns/user", O_RDONLY | O_CLOEXEC);
    if (sources->user_namespace < 0 || fstat(sources->user_namespace, &inner) < 0 ||
        fstat(owner, &outer) < 0 || setns(0, CLONE_NEWNS) < 0)
        return error_errno(err, "cannot join the sandbox's namespaces");
    /* fuse_connection.c says why. bubblewrap nests them whenever it makes /dev itself. */
    if (inner.st_ino == outer.st_ino)
        return error_set(err, ENOTSUP, "the server is in the user namespace that owns its mounts");
    /* Its own session, so that a signal to the supervisor's group leaves it to clean up. */
    if (setsid() < 0 || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0 ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || prctl(PR_SET_NAME, "mcpcage-fuse") < 0)
        return error_errno(err, "cannot confine the mounter");
    return 0;
}

static int listen_inside(Post *post, Error *err)
{
    const struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = FUSE_SOCKET};

    umask(0077);
    post->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (post->listener < 0 ||
        bind(post->listener, (const struct sockaddr *)&address, sizeof address) < 0 ||
        listen(post->listener, FUSE_MAX_AT_ONCE) < 0 ||
        mount_make_read_only(FUSE_SOCKET_FOLDER, 0) < 0)
        return error_errno(err, "cannot listen on " FUSE_SOCKET);
    return 0;
}

/* Landlock would forbid it to mount. The list holds for the child of fuse_connection.c too. */
static int confine(Error *err)
{
    const uint32_t kept = CAP_TO_MASK(CAP_SYS_ADMIN) | CAP_TO_MASK(CAP_SYS_PTRACE) |
                          CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_DAC_READ_SEARCH);
    AllowList calls = {0};

    allow_basics(&calls);
    ALLOW(&calls, CALL(openat), CALL(openat2), CALL(accept4), CALL(fchdir), CALL(move_mount),
          CALL(umount2), CALL_IF(ioctl, ARG_IS(1, SIOCOUTQ)),
          CALL_IF(socketpair, ARG_IS(0, AF_UNIX), ARG_IS(1, SOCK_SEQPACKET | SOCK_CLOEXEC)),
          CALL_IF(clone, ARG_BITS(0, ~(CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID), SIGCHLD)),
          CALL(set_robust_list), CALL(wait4));
    ALLOW(&calls, CALL_IF(setns, ARG_IS(1, CLONE_NEWUSER)),
          CALL_IF(unshare, ARG_IS(0, CLONE_NEWNS)), CALL(fsopen), CALL(fsconfig), CALL(fsmount),
          CALL(getuid), CALL(getgid));
    if (confine_to_calls(&calls, kept, err) < 0)
        return error_wrap(err, "cannot confine the mounter");
    return 0;
}

static bool receive(int client, FuseRequest *request)
{
    struct pollfd readable = {.fd = client, .events = POLLIN};

    if (poll(&readable, 1, REQUEST_TIMEOUT_MS) <= 0 ||
        recv(client, request, sizeof *request, MSG_TRUNC) != sizeof *request)
        return false;
    request->source[sizeof request->source - 1] = '\0';
    request->subtype[sizeof request->subtype - 1] = '\0';
    request->path[sizeof request->path - 1] = '\0';
    return request->verb <= FUSE_UNMOUNT_LAZILY;
}

static void answer(Post *post)
{
    AUTO_CLOSE int client = accept4(post->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    AUTO_CLOSE int device = -1;
    FuseRequest request;
    Error reply = {0};
    Error done = {0};

    if (client < 0 || !receive(client, &request))
        return;

    bool mounts = request.verb == FUSE_MOUNT;
    const char *verb = mounts ? "mount" : "unmount";

    if (mounts ? fuse_mounts_add(&post->mounts, &request, &device, &reply) < 0
               : fuse_mounts_remove(&post->mounts, &request, &reply) < 0) {
        error_add_context(&reply, "cannot %s %.512s", verb, request.path);
        if (mounts)
            tell(post, NEWS_REFUSED, &reply);
    } else if (mounts) {
        error_fill(&done, 0, "mounted a FUSE file system at %.512s", request.path);
        tell(post, NEWS_DONE, &done);
    }
    (void)fdpass_send(client, &reply, sizeof reply, &device, device >= 0); /* It may have gone. */
}

/* It is if it sleeps while news waits for it. One that is stopped or short of processor is not. */
static bool is_supervisor_stuck(const Post *post)
{
    Kinship supervisor;
    Error nothing = {0};
    int unread = 0;

    if (ioctl(post->supervisor, SIOCOUTQ, &unread) < 0 || !unread) {
        tell(post, NEWS_NONE, &nothing);
        return false;
    }
    return !process_kinship(post->mounts.host_proc, post->supervisor_pid, &supervisor) ||
           supervisor.state == 'S' || supervisor.state == 'D';
}

/* To measure a process, the steward borrows its descriptors and reads its files in /proc. Either
 * can wait for a FUSE daemon. The supervisor then waits too, and enforces nothing. */
static void look_after_supervisor(Post *post)
{
    uint64_t now = clock_now_ms();
    Error words = {0};

    if (now < post->next_look_ms)
        return;
    post->next_look_ms = now + LOOK_PERIOD_MS;
    post->stuck_looks = post->mounts.count && is_supervisor_stuck(post) ? post->stuck_looks + 1 : 0;
    if (post->stuck_looks < STUCK_LOOKS)
        return;
    fuse_mounts_cut(&post->mounts);
    post->mounts.made = FUSE_MAX_IN_ALL;
    error_fill(&words, 0, "the server's FUSE mounts were cut off, since they held mcpcage up");
    error_add_mend(&words, "start the server again to let it mount");
    tell(post, NEWS_CUT, &words);
}

static _Noreturn void serve(Post *post, const Sandbox *sandbox)
{
    Error err = {0};

    if (drop_inheritance(sandbox, post->supervisor) < 0)
        _exit(1);
    if (open_host(post, &err) < 0 || enter(post, &err) < 0 ||
        fuse_mounts_survey(&post->mounts, &err) < 0 || listen_inside(post, &err) < 0 ||
        confine(&err) < 0) {
        tell(post, NEWS_FAILED, &err);
        _exit(1);
    }
    tell(post, NEWS_READY, &err);

    struct pollfd watched[] = {{.fd = post->supervisor, .events = POLLIN},
                               {.fd = post->listener, .events = POLLIN}};

    while (!watched[0].revents) {
        if (poll(watched, ARRAY_LEN(watched), post->mounts.count ? LOOK_PERIOD_MS : -1) < 0 &&
            errno != EINTR)
            break;
        look_after_supervisor(post);
        if (watched[1].revents) {
            answer(post);
            (void)poll(watched, 1, REST_MS);
        }
    }
    fuse_mounts_cut(&post->mounts);
    _exit(0);
}

static int hear(const Helper *mounter, News *news, Error *err)
{
    if (!helper_hear(mounter, news, sizeof *news, START_TIMEOUT_MS))
        return error_set(err, ECHILD, "the process that makes FUSE mounts has died");
    news->words.message[sizeof news->words.message - 1] = '\0';
    news->words.mend[sizeof news->words.mend - 1] = '\0';
    if (news->kind != NEWS_FAILED)
        return 0;
    *err = news->words;
    return error_wrap(err, "cannot offer FUSE");
}

int mounter_start(const Plan *plan, const Sandbox *sandbox, Helper *mounter, Error *err)
{
    Post post = {.mounts.plan = plan, .supervisor_pid = getpid()};
    News first;

    if (!plan->policy->filesystem.fuse || plan->isolation != ISOLATION_BUBBLEWRAP)
        return 0;

    pid_t child = helper_fork(mounter);

    if (child < 0)
        return error_errno(err, "cannot start the process that makes FUSE mounts");
    post.supervisor = mounter->fd;
    if (child == 0)
        serve(&post, sandbox);
    return hear(mounter, &first, err);
}

int mounter_report(const Helper *mounter, const Notifier *notifier, Error *err)
{
    News news;

    if (hear(mounter, &news, err) < 0)
        return -1;
    if (news.kind == NEWS_NONE)
        return 0;

    Notice notice = {NOTICE_RECORD, "fuse-mounted", news.words.message, news.words.mend, NULL};

    if (news.kind != NEWS_DONE) {
        notice.level = news.kind == NEWS_CUT ? NOTICE_WARNING : NOTICE_DENIAL;
        notice.event = news.kind == NEWS_CUT ? "fuse-cut" : "fuse-denied";
    }
    notify(notifier, &notice);
    return 0;
}

void mounter_end(Helper *mounter)
{
    helper_end(mounter, END_TIMEOUT_MS);
}
