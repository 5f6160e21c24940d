/* The built-in filter is compiled during the build, so it could be that of the build's machine.
 * This holds it against the headers of the processor that the program is for. It interprets the
 * filter, since an emulator cannot load one. */
#include "unit.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "plan/seccomp.h"

#ifdef __aarch64__
#define OWN_ARCH AUDIT_ARCH_AARCH64
#define OTHER_ARCH AUDIT_ARCH_X86_64
#else
#define OWN_ARCH AUDIT_ARCH_X86_64
#define OTHER_ARCH AUDIT_ARCH_AARCH64
#endif

#define REFUSED (SECCOMP_RET_ERRNO | EPERM)
#define VERDICT(call, ...) verdict(&(struct seccomp_data){call, OWN_ARCH, 0, {__VA_ARGS__}})

static uint32_t interpret(const struct sock_filter *code, size_t count,
                          const struct seccomp_data *data)
{
    uint32_t value = 0;

    for (const struct sock_filter *at = code; at < code + count; at++) {
        switch (at->code) {
        case BPF_LD | BPF_W | BPF_ABS:
            assert_in_range(at->k, 0, sizeof *data - sizeof value);
            memcpy(&value, (const char *)data + at->k, sizeof value);
            break;
        case BPF_ALU | BPF_AND:
            value &= at->k;
            break;
        case BPF_JMP:
            at += at->k;
            break;
        case BPF_JMP | BPF_JEQ:
            at += value == at->k ? at->jt : at->jf;
            break;
        case BPF_JMP | BPF_JGT:
            at += value > at->k ? at->jt : at->jf;
            break;
        case BPF_JMP | BPF_JGE:
            at += value >= at->k ? at->jt : at->jf;
            break;
        case BPF_JMP | BPF_JSET:
            at += value & at->k ? at->jt : at->jf;
            break;
        case BPF_RET:
            return at->k;
        default:
            fail_msg("unknown instruction %#x", at->code);
        }
    }
    fail_msg("the filter has no end");
    return 0;
}

static uint32_t verdict(const struct seccomp_data *data)
{
    __attribute__((cleanup(seccomp_filter_clear))) SeccompFilter filter = {0};
    Error err;

    assert_int_equal(seccomp_filter_make(&(SeccompPolicy){0}, NULL, &filter, &err), 0);
    return interpret(filter.bpf, filter.size / sizeof(struct sock_filter), data);
}

static void it_serves_this_processor_alone(void **state)
{
    (void)state;
    assert_int_equal(VERDICT(SYS_read, 0), SECCOMP_RET_ALLOW);
    assert_int_equal(verdict(&(struct seccomp_data){.nr = SYS_read, .arch = OTHER_ARCH}),
                     SECCOMP_RET_KILL_PROCESS);
}

static void it_has_this_processors_numbers(void **state)
{
    const int allowed[] = {SYS_write,  SYS_close,       SYS_mmap,       SYS_futex,    SYS_execve,
                           SYS_getpid, SYS_epoll_pwait, SYS_exit_group, SYS_getrandom};
    const int refused[] = {SYS_mount, SYS_ptrace,      SYS_unshare,         SYS_setns,
                           SYS_bpf,   SYS_init_module, SYS_perf_event_open, SYS_keyctl};

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(allowed); i++)
        assert_int_equal(VERDICT(allowed[i], 0), SECCOMP_RET_ALLOW);
    for (size_t i = 0; i < ARRAY_LEN(refused); i++)
        assert_int_equal(VERDICT(refused[i], 0), REFUSED);
}

/* O_DIRECTORY, which is part of O_TMPFILE, is one constant that differs between the two. */
static void it_has_this_processors_constants(void **state)
{
    (void)state;
    assert_int_equal(VERDICT(SYS_openat, 0, 0, O_DIRECTORY, S_ISUID), SECCOMP_RET_ALLOW);
    assert_int_equal(VERDICT(SYS_openat, 0, 0, O_TMPFILE, S_ISUID), REFUSED);
    assert_int_equal(VERDICT(SYS_clone, CLONE_VM), SECCOMP_RET_ALLOW);
    assert_int_equal(VERDICT(SYS_clone, CLONE_NEWUSER), REFUSED);
    assert_int_equal(VERDICT(SYS_ioctl, 0, TCGETS), SECCOMP_RET_ALLOW);
    assert_int_equal(VERDICT(SYS_ioctl, 0, TIOCSTI), REFUSED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_serves_this_processor_alone),
        cmocka_unit_test(it_has_this_processors_numbers),
        cmocka_unit_test(it_has_this_processors_constants),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
