/* Answers for the server the system calls that Landlock cannot judge.
 *
 * A seccomp filter holds each such call and tells init. The server's other threads can change the
 * call's memory and descriptors meanwhile, so init never approves a call by what it saw there. It
 * does one of three things:
 *
 *  - It refuses.
 *  - It makes the call itself, from its own copy of the arguments, on a descriptor of its own.
 *  - It passes the call on to the kernel, where that is safe whatever the memory then holds: since
 *    Landlock still judges it, or since the arguments that matter are in registers. */
#pragma once

#include "init/access.h"
#include "init/family.h"

typedef struct {
    const InitSettings *settings;
    Access access;
    Family *family;
    int ruleset;  /* The server's. */
    int listener; /* Readable when a call waits. */
} Mediator;

/* In the server's process: installs the filter, and gives the listener for init. */
int mediator_install(const Mediator *mediator, int *ret_listener, Error *err);

void mediator_adopt(Mediator *mediator, int listener);
void mediator_answer(const Mediator *mediator);

/* Whether this call can wait for the mediator, and hardly for anything else. */
bool mediator_delays(long number);
