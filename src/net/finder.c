#include "net/finder.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <pthread.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/confine.h"
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "net/dns_message.h"

enum {
    END_TIMEOUT_MS = 1000
};

typedef struct {
    unsigned slot;
    Question question;
} Request;

/* It ends with the last byte that is used. In place of one, an Error says why there will be none.
 */
typedef struct {
    unsigned slot; /* FINDER_SLOTS before an Error. */
    LookupStatus status;
    Addresses addresses;
    union {
        uint8_t message[DNS_REPLY_MAX];
        Error failure;
    };
} Reply;

#define BARE_SIZE offsetof(Reply, message)

typedef struct {
    int channel;
    Request request;
} Job;

/* clang-format off */
static const char *const SYSTEM_FOLDERS[] = {
    "/etc", "/usr", "/lib", "/lib64", "/nix/store", "/gnu/store", "/proc/sys/net", "/proc/self/net",
    /* Where /etc/resolv.conf may come to lead, and what NSS modules read. */
    "/run/systemd/resolve", "/run/NetworkManager", "/run/resolvconf", "/run/connman",
    "/run/netconfig", "/var/lib/libvirt/dnsmasq", "/var/lib/misc", "/var/db", "/var/yp/binding"};
static const char *const DAEMON_FOLDERS[] = {
    "/run/nscd", "/var/run/nscd", "/run/systemd/resolve", "/run/avahi-daemon", "/var/lib/sss/pipes",
    "/run/nslcd", "/run/samba/winbindd", NULL};
/* clang-format on */

static void allow_lookups(AllowList *calls)
{
    allow_basics(calls);
    allow_opening(calls);
    /* Modules are code. Of clone's kinds only a thread is allowed, and clone3 is said to be absent.
     */
    ALLOW(calls, CALL(mmap), CALL(mprotect), CALL(rseq), CALL(set_robust_list),
          CALL_IF(clone, ARG_BITS(0, CLONE_THREAD | CLONE_NEWNET, CLONE_THREAD)),
          CALL(sched_getaffinity), CALL(uname), CALL(getuid), CALL(geteuid), CALL(getgid),
          CALL(getegid), CALL_IF(prlimit64, ARG_IS(0, 0)), CALL(pselect6));
    ALLOW(calls, CALL_IF(socket, ARG_IS(0, AF_INET)), CALL_IF(socket, ARG_IS(0, AF_INET6)),
          CALL_SOCKET(AF_UNIX, SOCK_STREAM, 0), CALL_SOCKET(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE),
          CALL(connect), CALL(bind), CALL(getsockname), CALL(getpeername), CALL(getsockopt),
          CALL(setsockopt), CALL(sendmmsg), CALL(shutdown), CALL_IF(ioctl, ARG_IS(1, FIONREAD)),
          CALL_IF(ioctl, ARG_IS(1, SIOCGIFINDEX)), CALL_IF(ioctl, ARG_IS(1, SIOCGIFNAME)),
          CALL_IF(fcntl, ARG_IS(1, F_SETFL), ARG_LACKS(2, O_ASYNC)));
}

/* A file that is replaced loses its rule, so it is the folder that is named. */
static void add_home_of(StrList *folders, const char *link)
{
    AUTO_FREE char *real = realpath(link, NULL);
    AUTO_FREE char *folder = real ? path_parent(real) : NULL;

    if (folder)
        strlist_add(folders, text_equal(folder, "/") ? real : folder);
}

static int confine(Error *err)
{
    AUTO_STRLIST StrList folders = {0};
    AllowList calls = {0};

    for (size_t i = 0; i < ARRAY_LEN(SYSTEM_FOLDERS); i++)
        strlist_add(&folders, SYSTEM_FOLDERS[i]);
    add_home_of(&folders, "/etc/resolv.conf");
    add_home_of(&folders, "/etc/hosts");

    const Reach reach = {(const char *const *)folders.items, DAEMON_FOLDERS, true};

    if (confine_to_files(&reach, err) < 0)
        return -1;
    allow_lookups(&calls);
    return confine_to_calls(&calls, 0, err);
}

static void send_answer(int channel, unsigned slot, const Answer *answer)
{
    AUTO_FREE Reply *reply = xcalloc(1, sizeof *reply);

    reply->slot = slot;
    reply->status = answer->status;
    reply->addresses = answer->addresses;
    if (answer->reply)
        memcpy(reply->message, answer->reply, answer->reply_size);
    if (TEMP_FAILURE_RETRY(send(channel, reply, BARE_SIZE + answer->reply_size, MSG_NOSIGNAL)) < 0)
        _exit(0);
}

static void *work(void *context)
{
    AUTO_FREE Job *job = context;
    Answer answer = lookup_run(&job->request.question);

    send_answer(job->channel, job->request.slot, &answer);
    free(answer.reply);
    return NULL;
}

static void begin_job(int channel, const Request *request)
{
    Job *job = xcalloc(1, sizeof *job);
    char *name = job->request.question.name.text;
    pthread_t thread;

    *job = (Job){channel, *request};
    name[sizeof job->request.question.name.text - 1] = '\0';
    if (pthread_create(&thread, NULL, work, job) == 0) {
        (void)pthread_detach(thread);
        return;
    }
    send_answer(channel, request->slot, &(Answer){.status = LOOKUP_FAILED});
    free(job);
}

static _Noreturn void serve(int channel)
{
    Request request;
    Error failure = {0};

    if (become_helper("mcpcage-finder", &channel, 1) < 0)
        _exit(EXIT_FAILURE);
    if (confine(&failure) < 0) {
        const Reply refusal = {.slot = FINDER_SLOTS, .failure = failure};

        _exit(send(channel, &refusal, sizeof refusal, MSG_NOSIGNAL) < 0);
    }
    while (TEMP_FAILURE_RETRY(recv(channel, &request, sizeof request, 0)) == sizeof request)
        begin_job(channel, &request);
    _exit(0);
}

int finder_start(Finder *ret, Error *err)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(err, "cannot make a socket for look-ups");

    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    pid_t child = fork();

    if (child < 0)
        return error_errno(err, "cannot start the process that looks names up");
    if (child == 0)
        serve(theirs);
    *ret = (Finder){child, take_fd(&ours)};
    return 0;
}

int finder_ask(const Finder *finder, unsigned slot, const Question *question)
{
    const Request request = {slot, *question};

    return send(finder->fd, &request, sizeof request, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -1 : 0;
}

int finder_hear(const Finder *finder, unsigned *ret_slot, Answer *ret, Error *err)
{
    AUTO_FREE Reply *reply = xcalloc(1, sizeof *reply);
    ssize_t size = recv(finder->fd, reply, sizeof *reply, MSG_DONTWAIT);

    if (size == sizeof *reply && reply->slot == FINDER_SLOTS)
        return error_set(err, EPERM,
                         "the process that looks names up cannot confine itself: %.512s",
                         reply->failure.message);
    /* It reads what name servers send, so it is believed no further than need be. */
    if (size < (ssize_t)BARE_SIZE || (size_t)size - BARE_SIZE > DNS_REPLY_MAX ||
        reply->slot >= FINDER_SLOTS || reply->status > LOOKUP_FAILED ||
        reply->addresses.count > ADDRESSES_MAX)
        return error_set(err, ECHILD, "the process that looks names up has died");
    *ret_slot = reply->slot;
    *ret = (Answer){reply->status, reply->addresses, NULL, (size_t)size - BARE_SIZE};
    if (ret->reply_size)
        ret->reply = memcpy(xcalloc(ret->reply_size, 1), reply->message, ret->reply_size);
    return 0;
}

void finder_end(Finder *finder)
{
    close_fd(&finder->fd);
    if (finder->pid)
        process_reap(finder->pid, END_TIMEOUT_MS);
    finder->pid = 0;
}
