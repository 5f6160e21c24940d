/* libseccomp, loaded on first use so that a default start does not pay for it. */
#pragma once

#include <seccomp.h>

#include "base/error.h"
#include "base/strlist.h"

typedef struct {
    __typeof__(seccomp_init) *init;
    __typeof__(seccomp_release) *release;
    __typeof__(seccomp_attr_set) *attr_set;
    __typeof__(seccomp_rule_add_array) *rule_add_array;
    __typeof__(seccomp_export_bpf) *export_bpf;
    __typeof__(seccomp_syscall_resolve_name) *resolve_name;
    __typeof__(seccomp_syscall_resolve_num_arch) *resolve_number;
} SeccompLibrary;

/* Must succeed before anything else in this folder is used. */
int seccomp_library_load(Error *err);
const SeccompLibrary *seccomp_library(void);

enum {
    CALL_UNKNOWN = __NR_SCMP_ERROR
};

/* A call's number; CALL_UNKNOWN; or another negative number if only other processors have it. */
int call_number(const char *name);

/* The reverse, for a call that this processor has. The caller frees it. */
char *call_name(int number);

/* Adds the names of all of this processor's calls. */
void call_names(StrList *names);

/* The error for a name that is CALL_UNKNOWN, with the nearest spelling as its mend. */
int call_unknown(const char *name, Error *err);
