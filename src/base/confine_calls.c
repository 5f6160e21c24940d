#include "base/confine.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/capabilities.h"
#include "base/cleanup.h"

#if defined(__x86_64__)
#define NATIVE_ARCHITECTURE AUDIT_ARCH_X86_64
#elif defined(__aarch64__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define NATIVE_ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

enum {
    PROGRAM_MAX = 1024,
    CALLS_IN_A_ROW = 8, /* With more, the search halves them first. */
};

typedef struct {
    struct sock_filter *code;
    size_t length;
    bool is_too_long;
} Program;

void allow_calls(AllowList *list, const AllowedCall *calls, size_t count)
{
    list->items = must_have(reallocarray(list->items, list->count + count, sizeof *calls));
    memcpy(list->items + list->count, calls, count * sizeof *calls);
    list->count += count;
}

/* The leak checker stops threads with ptrace, and a report is a file that a symbolizer fills. */
static void allow_sanitizers(AllowList *list)
{
#ifdef __SANITIZE_ADDRESS__
    allow_opening(list);
    ALLOW(list, CALL(clone), CALL(ptrace), CALL(prctl), CALL(wait4), CALL(sigaltstack), CALL(ioctl),
          CALL(prlimit64), CALL(sched_getaffinity), CALL(getppid), CALL(pipe2), CALL(mkdirat));
#ifdef __x86_64__
    ALLOW(list, CALL(getdents)); /* GCC's leak check lists the threads with this. */
#endif
#else
    (void)list;
#endif
}

void allow_basics(AllowList *list)
{
    ALLOW(list, CALL(brk), CALL(munmap), CALL(mremap), CALL(madvise),
          CALL_IF(mmap, ARG_LACKS(2, PROT_EXEC)), CALL_IF(mprotect, ARG_LACKS(2, PROT_EXEC)),
          CALL(futex), CALL(getrandom), CALL(sysinfo), CALL(sched_yield), CALL(getpid),
          CALL(gettid), CALL(clock_gettime), CALL(clock_getres), CALL(gettimeofday),
          CALL(clock_nanosleep), CALL(nanosleep), CALL(restart_syscall), CALL(rt_sigaction),
          CALL(rt_sigprocmask), CALL(rt_sigreturn), CALL(exit), CALL(exit_group),
          CALL_IF(tgkill, ARG_IS(0, getpid())));
    /* Some versions of glibc make fstat of newfstatat, which also takes a path. */
    ALLOW(list, CALL(read), CALL(readv), CALL(pread64), CALL(write), CALL(writev), CALL(lseek),
          CALL(close), CALL(ppoll), CALL(recvfrom), CALL(recvmsg), CALL(fstat), CALL(newfstatat),
          CALL(statx), CALL_IF(fcntl, ARG_IS(1, F_GETFD)), CALL_IF(fcntl, ARG_IS(1, F_SETFD)),
          CALL_IF(fcntl, ARG_IS(1, F_GETFL)), CALL_IF(fcntl, ARG_IS(1, F_DUPFD_CLOEXEC)));
    /* With that flag, sending connects a TCP socket that has been shut down. */
    ALLOW(list, CALL_IF(sendto, ARG_LACKS(3, MSG_FASTOPEN)),
          CALL_IF(sendmsg, ARG_LACKS(2, MSG_FASTOPEN)));
#ifdef __x86_64__
    ALLOW(list, CALL(poll), CALL(time), CALL(stat), CALL(lstat));
#endif
    allow_sanitizers(list);
}

void allow_opening(AllowList *list)
{
    ALLOW(list, CALL(openat), CALL(openat2), CALL(getdents64), CALL(readlinkat), CALL(faccessat),
          CALL(faccessat2), CALL(fstatfs), CALL(statfs), CALL(getcwd));
#ifdef __x86_64__
    ALLOW(list, CALL(open), CALL(readlink), CALL(access));
#endif
}

void allow_changing(AllowList *list)
{
    ALLOW(list, CALL(renameat), CALL(renameat2), CALL(unlinkat), CALL(mkdirat), CALL(flock),
          CALL(fsync), CALL(fdatasync), CALL(ftruncate), CALL_IF(fcntl, ARG_IS(1, F_OFD_SETLK)),
          CALL_IF(fcntl, ARG_IS(1, F_OFD_GETLK)));
}

/* Returns the instruction's place. */
static size_t emit(Program *program, uint16_t code, uint32_t operand)
{
    program->is_too_long |= program->length == PROGRAM_MAX - 1;
    program->code[program->length] = (struct sock_filter){.code = code, .k = operand};
    return program->is_too_long ? program->length : program->length++;
}

/* Has one branch of the comparison at `from` lead to the next instruction that is emitted. */
static void land(Program *program, size_t from, bool branch)
{
    size_t distance = program->length - from - 1;

    program->is_too_long |= distance > UINT8_MAX;
    *(branch ? &program->code[from].jt : &program->code[from].jf) = (uint8_t)distance;
}

static void emit_entry(Program *program, const AllowedCall *call)
{
    size_t comparisons[ARRAY_LEN(call->checks)];
    size_t count = 0;

    for (; count < ARRAY_LEN(call->checks) && call->checks[count].mask; count++) {
        const ArgumentCheck *check = &call->checks[count];

        emit(program, BPF_LD | BPF_W | BPF_ABS,
             offsetof(struct seccomp_data, args) + check->index * sizeof(uint64_t));
        if (check->mask != UINT32_MAX)
            emit(program, BPF_ALU | BPF_AND | BPF_K, check->mask);
        comparisons[count] = emit(program, BPF_JMP | BPF_JEQ | BPF_K, check->value);
    }
    emit(program, BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    while (count)
        land(program, comparisons[--count], false);
}

static void emit_row(Program *program, const AllowedCall *calls, size_t count)
{
    for (size_t i = 0; i < count;) {
        int number = calls[i].number;
        size_t comparison = emit(program, BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)number);

        for (; i < count && calls[i].number == number; i++)
            emit_entry(program, &calls[i]);
        if (calls[i - 1].checks[0].mask)
            emit(program, BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM);
        land(program, comparison, false);
    }
    emit(program, BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS);
}

/* The kernel runs a new filter once for every call there is, so a search makes it load faster. */
// NOLINTNEXTLINE(misc-no-recursion): each step has fewer calls.
static void emit_search(Program *program, const AllowedCall *calls, size_t count)
{
    size_t half = count / 2;

    while (half > 0 && calls[half - 1].number == calls[half].number)
        half--;
    if (count <= CALLS_IN_A_ROW || half == 0) {
        emit_row(program, calls, count);
        return;
    }

    size_t comparison = emit(program, BPF_JMP | BPF_JGE | BPF_K, (uint32_t)calls[half].number);
    size_t jump = emit(program, BPF_JMP | BPF_JA, 0);

    land(program, comparison, false);
    emit_search(program, calls, half);
    program->code[jump].k = (uint32_t)(program->length - jump - 1);
    emit_search(program, calls + half, count - half);
}

static int compare_calls(const void *one, const void *other)
{
    return ((const AllowedCall *)one)->number - ((const AllowedCall *)other)->number;
}

int confine_to_calls(AllowList *list, uint32_t kept, Error *err)
{
    AUTO_FREE struct sock_filter *code = xcalloc(PROGRAM_MAX, sizeof *code);
    AUTO_FREE AllowedCall *calls = list->items;
    size_t count = list->count;
    Program program = {.code = code};

    *list = (AllowList){0};
    qsort(calls, count, sizeof *calls, compare_calls);
    emit(&program, BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch));

    size_t is_native = emit(&program, BPF_JMP | BPF_JEQ | BPF_K, NATIVE_ARCHITECTURE);

    emit(&program, BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS);
    land(&program, is_native, true);
    emit(&program, BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
    emit_search(&program, calls, count);
    if (program.is_too_long)
        return error_set(err, E2BIG, "its list of system calls is too long");
    if (capabilities_drop(kept) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return error_errno(err, "cannot give up privileges");
    if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
                &(struct sock_fprog){(unsigned short)program.length, code}) != 0)
        return error_errno(err, "cannot load a seccomp filter");
    return 0;
}
