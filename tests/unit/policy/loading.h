/* Loading a policy from a line of arguments. */
#pragma once

#include "scratch.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "policy/load.h"

static inline void policy_release(Policy **policy)
{
    policy_free(*policy);
}

#define AUTO_POLICY __attribute__((cleanup(policy_release)))

static inline int try_load(const char *line, Policy **ret, Error *err)
{
    AUTO_STRLIST StrList argv = {0};

    strlist_split(&argv, line, " ");
    return policy_load((int)argv.count, argv.items, ret, err);
}

static inline Policy *load(const char *line)
{
    Policy *policy = NULL;
    Error err;

    if (try_load(line, &policy, &err) < 0)
        fail_msg("%s: %s", line, err.message);
    return policy;
}

/* `part` is looked for in "MESSAGE | MEND". No refusal may show the word SECRET. */
static inline void assert_refused(const char *line, const char *part)
{
    AUTO_POLICY Policy *policy = NULL;
    Error err;

    if (try_load(line, &policy, &err) == 0)
        fail_msg("accepted: %s, instead of: %s", line, part);

    AUTO_FREE char *text = xasprintf("%s | %s", err.message, err.mend);

    assert_contains(text, part);
    assert_null(strcasestr(text, "SECRET"));
}

/* Writes c.yaml, with `entry` as that of the server `a` from line 5 on, and makes it the config. */
static inline void write_entry(const char *entry)
{
    AUTO_FREE char *text = xasprintf("version: 1\nservers:\n  a:\n    command: x\n    %s\n", entry);

    scratch_write("c.yaml", text);
    assert_int_equal(setenv("MCPCAGE_CONFIG", "c.yaml", 1), 0);
}

static inline void assert_path(const char *actual, const char *folder, const char *rest)
{
    AUTO_FREE char *expected = xasprintf("%s%s", folder, rest);

    assert_string_equal(actual, expected);
}
