/* A filter as data, and its compilation.
 *
 * libseccomp gives no order to rules that overlap, and cannot say "any argument but these". So a
 * filter has three stages. libseccomp compiles each alone, and they are joined by jumps:
 *
 *     usual    arguments known to be harmless    a match skips to `calls`
 *     guards   arguments that are refused        no match goes on to `calls`
 *     calls    the list of calls                 no match gets `otherwise`
 *
 * Before a dense list of calls stand a few checks for whole ranges of numbers that are not on it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "plan/seccomp/library.h"

enum {
    MAX_CONDITIONS = 6
};

typedef struct {
    int call;
    uint32_t action;
    unsigned condition_count; /* All of them must hold. */
    struct scmp_arg_cmp conditions[MAX_CONDITIONS];
} CallRule;

typedef struct {
    CallRule *items;
    size_t count;
} CallRules;

typedef struct {
    CallRules usual, guards, calls;
    uint32_t otherwise;
    uint32_t foreign; /* The action for a call of another ABI, such as i386 or x32. */
    /* `calls` allows most numbers, with one rule for each and no conditions. It then compiles to
     * the same verdicts in half the instructions. */
    bool is_dense;
} Ruleset;

/* Does nothing for a call that this processor lacks. */
void call_rules_add(CallRules *rules, CallRule rule);

/* Replaces all that the stages say about a call. */
void ruleset_force(Ruleset *ruleset, int call, uint32_t action);

bool action_allows(uint32_t action);

/* Whether the list of calls lets `call` through, with some arguments at least. */
bool ruleset_may_allow(const Ruleset *ruleset, int call);

int ruleset_compile(const Ruleset *ruleset, void **ret_bpf, size_t *ret_size, Error *err);
void ruleset_clear(Ruleset *ruleset);

#define AUTO_RULESET __attribute__((cleanup(ruleset_clear)))
