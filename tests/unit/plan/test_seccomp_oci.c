/* A profile is compiled by libseccomp as one list, as a container runtime does it, and must then
 * give the verdicts of the filter that mcpcage-init loads. */
#include "unit.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "plan/seccomp.h"
#include "plan/seccomp/builtin.h"
#include "plan/seccomp/oci.h"
#include "plan/seccomp/profile.h"

#ifdef __x86_64__
#define NATIVE SCMP_ARCH_X86_64
#else
#define NATIVE SCMP_ARCH_AARCH64
#endif

static bool jumps(const struct sock_filter *step, uint32_t value)
{
    switch (BPF_OP(step->code)) {
    case BPF_JEQ:
        return value == step->k;
    case BPF_JGT:
        return value > step->k;
    case BPF_JGE:
        return value >= step->k;
    default:
        assert_int_equal(BPF_OP(step->code), BPF_JSET);
        return value & step->k;
    }
}

static uint32_t interpret(const struct sock_filter *step, const struct seccomp_data *call)
{
    uint32_t value = 0;

    for (; step->code != (BPF_RET | BPF_K); step++) {
        if (step->code == (BPF_LD | BPF_W | BPF_ABS))
            memcpy(&value, (const char *)call + step->k, sizeof value);
        else if (step->code == (BPF_ALU | BPF_AND | BPF_K))
            value &= step->k;
        else if (step->code == (BPF_JMP | BPF_JA))
            step += step->k;
        else
            step += jumps(step, value) ? step->jt : step->jf;
    }
    return step->k;
}

/* Small numbers, single bits, and the values that the guards name. */
static uint32_t telling_value(unsigned *seed)
{
    static const uint32_t named[] = {TIOCSTI, TIOCLINUX, TIOCSETD,  TCGETS,    58,
                                     04755,   0101,      020200000, UINT32_MAX};
    unsigned choice = (unsigned)rand_r(seed) % 8;
    uint32_t bit = UINT32_C(1) << rand_r(seed) % 32;

    if (choice < 3)
        return (uint32_t)rand_r(seed) % 3;
    if (choice < 5)
        return (uint32_t)rand_r(seed) % 42;
    if (choice == 5)
        return bit;
    return named[(size_t)rand_r(seed) % ARRAY_LEN(named)] ^ (choice == 6 ? bit : 0);
}

static void assert_same_verdicts(const SeccompPolicy *policy, const char *profile_text)
{
    __attribute__((cleanup(seccomp_filter_clear))) SeccompFilter filter = {0};
    AUTO_RULESET Ruleset loaded = {.foreign = SCMP_ACT_KILL};
    AUTO_STRLIST StrList warnings = {0};
    AUTO_JSON json_t *profile = NULL;
    AUTO_FREE void *bpf = NULL;
    unsigned seed = 1;
    size_t size = 0;
    Error err = {0};

    if (seccomp_filter_make(policy, profile_text, &filter, &err) < 0 ||
        seccomp_oci_profile(policy, profile_text, &profile, &err) < 0)
        fail_msg("%s", err.message);

    AUTO_FREE char *text = json_line(profile);

    if (profile_read(text, &loaded, &warnings, &err) < 0 ||
        ruleset_compile(&loaded, &bpf, &size, &err) < 0)
        fail_msg("%s", err.message);
    assert_int_equal(warnings.count, 0);
    for (int number = 0; number < 480; number++) {
        for (int try = 0; try < (number == SYS_socket ? 50000 : 500); try++) {
            struct seccomp_data call = {.nr = number, .arch = NATIVE};

            for (size_t i = 0; i < 4; i++)
                call.args[i] = telling_value(&seed);
            if (interpret(bpf, &call) != interpret(filter.bpf, &call))
                fail_msg("call %d(%#llx, %#llx, %#llx, %#llx) gives %#x, not %#x", number,
                         call.args[0], call.args[1], call.args[2], call.args[3],
                         interpret(bpf, &call), interpret(filter.bpf, &call));
        }
    }
}

static void the_built_in_filter_is_kept(void **state)
{
    (void)state;
    assert_same_verdicts(&(SeccompPolicy){0}, NULL);
}

static void allow_and_deny_are_kept(void **state)
{
    SeccompPolicy policy = {0};

    (void)state;
    strlist_split(&policy.allow, "ptrace clone ioctl", " ");
    strlist_split(&policy.deny, "socket mseal", " ");
    assert_same_verdicts(&policy, NULL);
    strlist_clear(&policy.allow);
    strlist_clear(&policy.deny);
}

#define PROFILE(otherwise, entries)                                                               \
    "{\"defaultAction\":\"SCMP_ACT_" otherwise "\",\"syscalls\":[{\"action\":\"SCMP_ACT_ALLOW\"," \
    "\"names\":[\"execve\",\"write\",\"exit_group\",\"openat\",\"ioctl\"]}" entries "]}"
#define RULE(name, action, index, op, value)                                                    \
    ",{\"names\":[\"" name "\"],\"action\":\"SCMP_ACT_" action "\",\"args\":[{\"index\":" index \
    ",\"op\":\"SCMP_CMP_" op "\",\"value\":" value "}]}"

static void a_profile_is_joined_with_the_guards(void **state)
{
    (void)state;
    /* The conditions of Docker's default profile. */
    assert_same_verdicts(&(SeccompPolicy){0},
                         PROFILE("ERRNO", RULE("socket", "ALLOW", "0", "NE", "40")
                                              RULE("personality", "ALLOW", "0", "EQ", "8")
                                                  RULE("clone", "ALLOW", "0", "MASKED_EQ", "128")));
    assert_same_verdicts(&(SeccompPolicy){0},
                         PROFILE("ALLOW", RULE("socket", "TRAP", "0", "EQ", "10")
                                              RULE("fchmod", "KILL", "0", "GT", "2")));
}

static void conditions_that_cannot_be_joined_are_an_error(void **state)
{
    json_t *profile = NULL;
    Error err = {0};

    (void)state;
    assert_int_equal(seccomp_oci_profile(&(SeccompPolicy){0},
                                         PROFILE("ERRNO", RULE("socket", "ALLOW", "0", "LT", "5")),
                                         &profile, &err),
                     -1);
    assert_contains(err.message, "conditions on socket");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_built_in_filter_is_kept),
        cmocka_unit_test(allow_and_deny_are_kept),
        cmocka_unit_test(a_profile_is_joined_with_the_guards),
        cmocka_unit_test(conditions_that_cannot_be_joined_are_an_error),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
