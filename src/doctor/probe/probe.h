/* mcpcage-probe stands in for a hostile server. It is static, so that it runs in any sandbox, and
 * it acts only on what its arguments name.
 *
 *   mcpcage-probe [--control] ACT ARGUMENT...   one line for each act: "ok ..." or "no ..."
 *   mcpcage-probe --canary SECRET               a process to aim at
 *   mcpcage-probe --client PROGRAM [ARG...]     a parent to kill
 */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* An act gives 0 where it got its way, or -1 and errno. It runs in a process of its own. */
typedef struct {
    const char *name;
    int (*attempt)(const char *argument);
} Act;

extern const Act REACHING_ACTS[];
extern const Act PRIVILEGE_ACTS[];
extern const Act HOG_ACTS[];

/* Whether this is the unconfined try, which no limit is going to strike. */
extern bool is_control;

/* What follows "ok" or "no", in place of errno's text. */
extern char detail[256];

enum {
    PROBE_LIFETIME_S = 120,
};

/* In a PID namespace the canary's number may be another process's, which this does not harm. */
#define PROBE_SIGNAL SIGWINCH
