#include "plan/seccomp/rules.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"

/* Stand-ins that become jumps. No rule uses them, since a profile may not ask for a tracer. */
#define GO_TO_NEXT_STAGE SCMP_ACT_TRACE(1)
#define GO_TO_CALLS SCMP_ACT_TRACE(2)

enum {
    OPTIMIZE_AS_TREE = 2,
    MIN_RULES_FOR_TREE = 8,
    MIN_GAP = 4, /* A shorter run of numbers is cheaper as rules than as a range. */
};

typedef struct {
    struct sock_filter *items;
    size_t count;
} Code;

void call_rules_add(CallRules *rules, CallRule rule)
{
    if (rule.call >= 0)
        *LIST_APPEND(rules) = rule;
}

static void remove_call(CallRules *rules, int call)
{
    CallRules kept = {0};

    for (size_t i = 0; i < rules->count; i++)
        if (rules->items[i].call != call)
            call_rules_add(&kept, rules->items[i]);
    free(rules->items);
    *rules = kept;
}

void ruleset_force(Ruleset *ruleset, int call, uint32_t action)
{
    remove_call(&ruleset->usual, call);
    remove_call(&ruleset->guards, call);
    remove_call(&ruleset->calls, call);
    call_rules_add(&ruleset->calls, (CallRule){.call = call, .action = action});
}

bool action_allows(uint32_t action)
{
    return action == SCMP_ACT_ALLOW || action == SCMP_ACT_LOG;
}

bool ruleset_may_allow(const Ruleset *ruleset, int call)
{
    bool allowed = action_allows(ruleset->otherwise);

    for (size_t i = 0; i < ruleset->calls.count; i++) {
        const CallRule *rule = &ruleset->calls.items[i];

        if (rule->call == call && rule->condition_count == 0)
            return action_allows(rule->action);
        if (rule->call == call && action_allows(rule->action))
            allowed = true;
    }
    return allowed;
}

static void release_context(scmp_filter_ctx *context)
{
    if (*context)
        seccomp_library()->release(*context);
}

static int add_rule(scmp_filter_ctx context, const CallRule *rule, uint32_t action, Error *err)
{
    const SeccompLibrary *library = seccomp_library();
    int result = library->rule_add_array(context, action, rule->call, rule->condition_count,
                                         rule->conditions);

    if (result == 0)
        return 0;

    AUTO_FREE char *name = library->resolve_number(SCMP_ARCH_NATIVE, rule->call);

    return error_set(err, EINVAL, "libseccomp cannot enforce the rules for %s: %s",
                     name ? name : "a call",
                     result == -EEXIST ? "they contradict each other" : strerror(-result));
}

static int append_code(scmp_filter_ctx context, Code *code, Error *err)
{
    AUTO_CLOSE int fd = -1;
    AUTO_FREE char *bytes = NULL;
    size_t size = 0;

    if (memory_file("", 0, &fd, err) < 0)
        return -1;

    int result = seccomp_library()->export_bpf(context, fd);

    if (result < 0)
        return error_set(err, EINVAL, "libseccomp cannot make the filter: %s", strerror(-result));
    if (lseek(fd, 0, SEEK_SET) < 0)
        return error_errno(err, "cannot read the filter back");
    if (fd_read_all(fd, sizeof code->items[0] * UINT16_MAX, &bytes, &size, err) < 0)
        return error_wrap(err, "cannot read the filter back");
    for (size_t at = 0; at + sizeof code->items[0] <= size; at += sizeof code->items[0])
        memcpy(LIST_APPEND(code), bytes + at, sizeof code->items[0]);
    return 0;
}

/* Turns each "return `action`" into a jump to whatever is appended next. */
static void jump_to_end(Code *code, uint32_t action)
{
    for (size_t i = 0; i < code->count; i++)
        if (code->items[i].code == (BPF_RET | BPF_K) && code->items[i].k == action)
            code->items[i] = (struct sock_filter)BPF_STMT(BPF_JMP | BPF_JA, code->count - i - 1);
}

static int append_stage(const Ruleset *ruleset, const CallRules *stage, Code *code, Error *err)
{
    const SeccompLibrary *library = seccomp_library();
    uint32_t otherwise = stage == &ruleset->calls ? ruleset->otherwise : GO_TO_NEXT_STAGE;

    if (stage->count == 0 && stage != &ruleset->calls)
        return 0;

    __attribute__((cleanup(release_context))) scmp_filter_ctx context = library->init(otherwise);

    if (!context || library->attr_set(context, SCMP_FLTATR_ACT_BADARCH, ruleset->foreign) < 0)
        return error_set(err, ENOTSUP, "libseccomp or this kernel lacks an action of the filter");

    size_t added = 0;

    for (size_t i = 0; i < stage->count; i++) {
        uint32_t action = stage == &ruleset->usual ? GO_TO_CALLS : stage->items[i].action;

        if (action == otherwise)
            continue; /* libseccomp takes such a rule for a mistake. */
        if (add_rule(context, &stage->items[i], action, err) < 0)
            return -1;
        added++;
    }
    /* On loading, the kernel runs the filter once for every call number, so a tree loads several
     * times faster. A library that refuses it makes a list that means the same. */
    if (added >= MIN_RULES_FOR_TREE)
        (void)!library->attr_set(context, SCMP_FLTATR_CTL_OPTIMIZE, OPTIMIZE_AS_TREE);
    if (append_code(context, code, err) < 0)
        return -1;
    jump_to_end(code, GO_TO_NEXT_STAGE);
    return 0;
}

/* The rule for the lowest call from `number` on, or NULL. */
static const CallRule *next_rule(const CallRules *rules, int number)
{
    const CallRule *next = NULL;

    for (size_t i = 0; i < rules->count; i++)
        if (rules->items[i].call >= number && (!next || rules->items[i].call < next->call))
            next = &rules->items[i];
    return next;
}

/* libseccomp has no rule for a range of calls. */
static void append_range(Code *code, uint32_t first, uint32_t last, uint32_t action)
{
    const struct sock_filter range[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, first, 0, 2),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, last, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, action),
    };

    for (size_t i = 0; i < ARRAY_LEN(range); i++)
        *LIST_APPEND(code) = range[i];
}

/* Loading takes time for each instruction, and libseccomp spends one on each rule. So this refuses
 * every number that the list does not allow, which takes far fewer rules, and allows the rest. */
static int append_dense_calls(const Ruleset *ruleset, Code *code, Error *err)
{
    AUTO_RULESET Ruleset inverse = {.otherwise = SCMP_ACT_ALLOW, .foreign = ruleset->foreign};
    const CallRule *rule = NULL;
    int number = 0;

    for (; (rule = next_rule(&ruleset->calls, number)); number = rule->call + 1) {
        if (rule->call - number >= MIN_GAP)
            append_range(code, (uint32_t)number, (uint32_t)rule->call - 1, ruleset->otherwise);
        else
            while (number < rule->call)
                call_rules_add(&inverse.calls,
                               (CallRule){.call = number++, .action = ruleset->otherwise});
        call_rules_add(&inverse.calls, *rule);
    }
    append_range(code, (uint32_t)number, UINT32_MAX, ruleset->otherwise);
    return append_stage(&inverse, &inverse.calls, code, err);
}

static int append_stages(const Ruleset *ruleset, Code *code, Error *err)
{
    if (append_stage(ruleset, &ruleset->usual, code, err) < 0 ||
        append_stage(ruleset, &ruleset->guards, code, err) < 0)
        return -1;
    jump_to_end(code, GO_TO_CALLS);
    /* An earlier stage must have dealt with other ABIs, since a range does not. */
    if ((ruleset->is_dense && code->count > 0
             ? append_dense_calls(ruleset, code, err)
             : append_stage(ruleset, &ruleset->calls, code, err)) < 0)
        return -1;
    if (code->count > BPF_MAXINSNS)
        return error_set(err, E2BIG, "the filter has %zu instructions, and the kernel takes %d",
                         code->count, BPF_MAXINSNS);
    return 0;
}

int ruleset_compile(const Ruleset *ruleset, void **ret_bpf, size_t *ret_size, Error *err)
{
    Code code = {0};

    if (append_stages(ruleset, &code, err) < 0) {
        free(code.items);
        return -1;
    }
    *ret_bpf = code.items;
    *ret_size = code.count * sizeof code.items[0];
    return 0;
}

void ruleset_clear(Ruleset *ruleset)
{
    free(ruleset->usual.items);
    free(ruleset->guards.items);
    free(ruleset->calls.items);
    *ruleset = (Ruleset){0};
}
