/* The process that does a supervisor's or the gateway's work on files, so that those need none.
 *
 * It is a fork, made before the first byte from the server is read, and runs errands on its own
 * copy of their contexts. Whoever asks may have been subverted since. So an errand takes its paths
 * from its context and never from `data`, and checks whatever it does take from there. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/confine.h"
#include "base/error.h"

typedef struct Steward Steward;

enum {
    ERRAND_DATA_MAX = 256
};

/* `data` and `fd` go both ways. The errand owns the descriptor that it is given, if any, and the
 * caller the one that it leaves there. */
typedef struct {
    int (*run)(void *context, void *data, int *fd, Error *err);
    size_t size; /* Of the data. */
} Errand;

Steward *steward_new(void);

/* Before the start: what it may be asked, and the descriptors that it needs for that. It closes all
 * others. A negative one is passed over. */
void steward_enlist(Steward *steward, const Errand *errand, void *context);
void steward_keep(Steward *steward, int fd);
void steward_keep_all(Steward *steward); /* The standard streams too. */

/* Forks. The child calls `confine`, and fails every errand if that fails. */
int steward_start(Steward *steward, int (*confine)(Error *err), Error *err);

/* Waits for the errand to be done. Until the steward has started, and where it is NULL, that is
 * done in this process, with `context`. `fd` may be NULL. A steward that takes too long counts as
 * dead. */
int steward_ask(Steward *steward, const Errand *errand, void *context, void *data, int *fd,
                Error *err);

pid_t steward_pid(const Steward *steward); /* 0 until it has started. */
int steward_fd(const Steward *steward);    /* Between errands, readable only once it is dead. */

/* An errand calls this to be the last, so that the steward ends while its caller goes on. */
void steward_retire(Steward *steward);

/* Takes NULL. */
void steward_free(Steward *steward);
