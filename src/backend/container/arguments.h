/* The engine's command lines. None holds a variable, or an argument of the server's. */
#pragma once

#include "backend/container/fit.h"

/* Sets who the server is inside, or fails where the engine cannot make it that and also the plan's
 * user on the host. */
int arguments_choose_user(const Engine *engine, const Plan *plan, uid_t *ret_uid, gid_t *ret_gid,
                          Error *err);

/* Whether the container goes into a network that berth_make_network makes. */
bool arguments_need_network(const Engine *engine, const Plan *plan);

/* `own_volumes` are those that volumes_prepare has made, now or earlier. */
int arguments_for_run(const Engine *engine, const Fit *fit, const Image *image, const Berth *berth,
                      const StrList *own_volumes, StrList *args, Error *err);

/* Adds a --mount for a bind or a volume, with `more` options at its end. */
void arguments_add_mount(const Mount *mount, const char *more, StrList *args);
