/* The process that starts the desktop's xdg-open, since the supervisor gives up executing programs.
 * It takes nothing but links, checks them again, and ends when the supervisor's socket closes. */
#pragma once

#include "base/helper.h"
#include "plan/plan.h"

enum {
    OPENER_MAX_LINKS = 10 /* In one run. */
};

typedef struct {
    Helper process; /* None where links are not opened. */
    unsigned opened;
} Opener;

#define OPENER_NONE ((Opener){.process.fd = -1})

/* Call it while the process has one thread. Starts nothing for a plan without an opener. */
int opener_start(const Plan *plan, Opener *opener, Error *err);

/* Never blocks. Returns whether the link was passed on. */
bool opener_open(Opener *opener, const char *link);

/* A browser that it started stays: that is the user's. */
void opener_end(Opener *opener);
