/* The system call filters, as classic BPF that is ready for the kernel. */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "policy/policy.h"

typedef struct {
    const void *bpf;   /* An array of struct sock_filter. */
    size_t size;       /* In bytes. */
    char *description; /* One line, for `explain`. */
    StrList warnings;  /* One line for each way in which it is weaker than the built-in filter. */
    StrList widened;   /* The calls that it allows more of than the built-in filter does. */
    void *allocation;  /* Holds `bpf` where that was compiled for this run. */
} SeccompFilter;

/* The server's filter. `profile_text` is the content of policy->profile, or NULL if there is none.
 * An unadjusted policy gets the filter that was compiled at build time, without libseccomp.
 * Every filter that this returns allows execve, write and exit_group. */
int seccomp_filter_make(const SeccompPolicy *policy, const char *profile_text, SeccompFilter *ret,
                        Error *err);
void seccomp_filter_clear(SeccompFilter *filter);
