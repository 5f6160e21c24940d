/* What the doctor's checks share. */
#pragma once

#include "doctor/scratch.h"
#include "plan/remedy.h"

typedef enum {
    STATUS_OK,
    STATUS_GAP,     /* Servers run confined all the same. */
    STATUS_PROBLEM, /* They do not. */
    STATUS_UNTRIED,
} Status;

typedef struct {
    Platform platform;
    const Policy *policy;
    const Scratch *scratch; /* NULL where there is none, so that nothing can be started. */
    bool works[ISOLATION_COUNT];
    Isolation in_use; /* What `run` would take; ISOLATION_COUNT where it would refuse. */
    const char *section;
    json_t *checks;
    bool has_problem;
} Checkup;

/* Adds a check. `mend` may be NULL; of the error, only the mend is used. */
void checkup_add(Checkup *checkup, const char *id, Status status, const Error *mend,
                 const char *format, ...) __attribute__((format(printf, 5, 6)));

/* These two add to the last check. */
void checkup_note(Checkup *checkup, const char *format, ...) __attribute__((format(printf, 2, 3)));
void checkup_put(Checkup *checkup, const char *key, json_t *value);

/* Runs `attempt` in a child, where it may change the process for good. Gives its result. */
int checkup_in_child(int (*attempt)(Error *err), Error *err);

/* The program on PATH, or NULL. The caller frees it. */
char *checkup_find_program(const Checkup *checkup, const char *name);

/* In the order of the report. The first fills `works` and `in_use`. */
void check_back_ends(Checkup *checkup);
void check_kernel(Checkup *checkup);
void check_namespaces(Checkup *checkup);
void check_walls(Checkup *checkup);
void check_cgroups(Checkup *checkup);
void check_fuse(Checkup *checkup);
void check_store(Checkup *checkup);
void check_package_managers(Checkup *checkup);
void check_engines(Checkup *checkup);
