/* Without an order, "any argument but these" must be spelled out. Each condition of the guards
 * fixes some bits of an argument, and what such a pattern leaves out is again a few patterns: those
 * that agree with it up to one bit, and differ there.
 *
 * Only the lower 32 bits count, since the kernel reads no more of any argument that is guarded. */
#include "plan/seccomp/flatten.h"

#include "base/alloc.h"
#include "base/cleanup.h"

typedef struct scmp_arg_cmp Condition;

typedef struct {
    uint32_t mask[MAX_CONDITIONS], value[MAX_CONDITIONS];
} Pattern;

typedef struct {
    Pattern *items;
    size_t count;
} Patterns;

static void patterns_clear(Patterns *patterns)
{
    free(patterns->items);
}

#define AUTO_PATTERNS __attribute__((cleanup(patterns_clear)))

static Pattern pattern_of(const CallRule *rule)
{
    Pattern pattern = {0};

    for (unsigned i = 0; i < rule->condition_count; i++) {
        const Condition *each = &rule->conditions[i];
        bool is_masked = each->op == SCMP_CMP_MASKED_EQ;

        pattern.mask[each->arg] = is_masked ? (uint32_t)each->datum_a : UINT32_MAX;
        pattern.value[each->arg] = (uint32_t)(is_masked ? each->datum_b : each->datum_a);
    }
    return pattern;
}

static bool overlap(const Pattern *a, const Pattern *b)
{
    for (size_t arg = 0; arg < MAX_CONDITIONS; arg++)
        if ((a->value[arg] ^ b->value[arg]) & a->mask[arg] & b->mask[arg])
            return false;
    return true;
}

static void add_difference(Patterns *out, Pattern whole, const Pattern *part)
{
    if (!overlap(&whole, part)) {
        *LIST_APPEND(out) = whole;
        return;
    }
    for (size_t arg = 0; arg < MAX_CONDITIONS; arg++) {
        for (uint32_t bit = UINT32_C(1) << 31; bit; bit >>= 1) {
            if (!(part->mask[arg] & ~whole.mask[arg] & bit))
                continue;
            whole.mask[arg] |= bit;
            whole.value[arg] |= ~part->value[arg] & bit;
            *LIST_APPEND(out) = whole;
            whole.value[arg] ^= bit;
        }
    }
}

/* Takes out of `patterns` what the stage's rules for `call` match. */
static void subtract(Patterns *patterns, const CallRules *stage, int call)
{
    for (size_t i = 0; i < stage->count; i++) {
        if (stage->items[i].call != call)
            continue;

        const Pattern part = pattern_of(&stage->items[i]);
        Patterns rest = {0};

        for (size_t j = 0; j < patterns->count; j++)
            add_difference(&rest, patterns->items[j], &part);
        patterns_clear(patterns);
        *patterns = rest;
    }
}

static CallRule rule_of(int call, uint32_t action, const Pattern *pattern)
{
    CallRule rule = {.call = call, .action = action};

    for (unsigned arg = 0; arg < MAX_CONDITIONS; arg++)
        if (pattern->mask[arg])
            rule.conditions[rule.condition_count++] =
                (Condition){arg, SCMP_CMP_MASKED_EQ, pattern->mask[arg], pattern->value[arg]};
    return rule;
}

typedef enum {
    MET_BY_NONE,
    MET_BY_SOME,
    MET_BY_ALL
} Extent;

static Extent extent_of(bool all, bool none)
{
    return all ? MET_BY_ALL : none ? MET_BY_NONE : MET_BY_SOME;
}

/* How many of the values that have `value` in the bits of `mask` meet a comparison. */
static Extent compare(uint32_t mask, uint32_t value, const Condition *condition)
{
    uint64_t least = value;
    uint64_t most = value | ~mask;
    uint64_t datum = condition->datum_a;

    switch (condition->op) {
    case SCMP_CMP_NE:
        return extent_of(datum > UINT32_MAX || (datum & mask) != value, least == most);
    case SCMP_CMP_LT:
        return extent_of(most < datum, least >= datum);
    case SCMP_CMP_LE:
        return extent_of(most <= datum, least > datum);
    case SCMP_CMP_GT:
        return extent_of(least > datum, most <= datum);
    default:
        return extent_of(least >= datum, most < datum);
    }
}

/* Narrows the masked condition `ours` to what also meets `theirs`, where one condition can. */
static Extent narrow(Condition *ours, const Condition *theirs)
{
    if (theirs->op == SCMP_CMP_EQ) {
        bool fits = (theirs->datum_a & ours->datum_a) == ours->datum_b;

        *ours = *theirs;
        return fits ? MET_BY_ALL : MET_BY_NONE;
    }
    if (theirs->op != SCMP_CMP_MASKED_EQ)
        return compare((uint32_t)ours->datum_a, (uint32_t)ours->datum_b, theirs);
    if ((ours->datum_b ^ theirs->datum_b) & ours->datum_a & theirs->datum_a)
        return MET_BY_NONE;
    ours->datum_a |= theirs->datum_a;
    ours->datum_b |= theirs->datum_b & theirs->datum_a;
    return MET_BY_ALL;
}

/* A profile takes two conditions on one argument for alternatives, so those must become one. */
static int add_within(CallRules *flat, const CallRule *rule, const Pattern *pattern, Error *err)
{
    CallRule both = rule_of(rule->call, rule->action, pattern);
    bool is_inexact = false;

    for (unsigned i = 0; i < rule->condition_count; i++) {
        const Condition *theirs = &rule->conditions[i];
        Condition *ours = both.conditions;

        while (ours < both.conditions + both.condition_count && ours->arg != theirs->arg)
            ours++;
        if (ours == both.conditions + both.condition_count) {
            both.conditions[both.condition_count++] = *theirs;
            continue;
        }

        Extent extent = narrow(ours, theirs);

        if (extent == MET_BY_NONE)
            return 0;
        is_inexact = is_inexact || extent == MET_BY_SOME;
    }
    if (!is_inexact) {
        call_rules_add(flat, both);
        return 0;
    }

    AUTO_FREE char *name = call_name(rule->call);

    error_set(err, ENOTSUP,
              "an OCI profile cannot hold both seccomp.profile's conditions on %s and the built-in "
              "ones",
              name);
    return error_mend(err, "write them with SCMP_CMP_EQ or SCMP_CMP_MASKED_EQ");
}

static bool is_guarded(const Ruleset *ruleset, int call)
{
    for (size_t i = 0; i < ruleset->guards.count; i++)
        if (ruleset->guards.items[i].call == call)
            return true;
    return false;
}

static int add_past_guards(const Ruleset *ruleset, const CallRule *rule, CallRules *flat,
                           Error *err)
{
    AUTO_PATTERNS Patterns passing = {0};

    *LIST_APPEND(&passing) = (Pattern){0};
    subtract(&passing, &ruleset->guards, rule->call);
    for (size_t i = 0; i < ruleset->usual.count; i++)
        if (ruleset->usual.items[i].call == rule->call)
            *LIST_APPEND(&passing) = pattern_of(&ruleset->usual.items[i]);
    for (size_t i = 0; i < passing.count; i++)
        if (add_within(flat, rule, &passing.items[i], err) < 0)
            return -1;
    return 0;
}

static void add_refusals(const Ruleset *ruleset, const CallRule *guard, CallRules *flat)
{
    AUTO_PATTERNS Patterns refused = {0};

    *LIST_APPEND(&refused) = pattern_of(guard);
    subtract(&refused, &ruleset->usual, guard->call);
    for (size_t i = 0; i < refused.count; i++)
        call_rules_add(flat, rule_of(guard->call, guard->action, &refused.items[i]));
}

int ruleset_flatten(const Ruleset *ruleset, CallRules *flat, Error *err)
{
    for (size_t i = 0; i < ruleset->calls.count; i++) {
        const CallRule *rule = &ruleset->calls.items[i];

        if (!is_guarded(ruleset, rule->call))
            call_rules_add(flat, *rule);
        else if (add_past_guards(ruleset, rule, flat, err) < 0)
            return -1;
    }
    for (size_t i = 0; i < ruleset->guards.count; i++)
        add_refusals(ruleset, &ruleset->guards.items[i], flat);
    return 0;
}
