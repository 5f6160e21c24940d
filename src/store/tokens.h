/* Keeps a server's logins when the place where its tools look for them changes. */
#pragma once

#include "store/store.h"

/* What cannot be carried over is left as it is, and costs a login. */
void tokens_carry_over(const ServerStore *store, const Plan *plan, const Notifier *notifier);
