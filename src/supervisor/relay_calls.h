#pragma once

#include "base/confine.h"

/* What an event loop and the ports of relay_port.h need, once they have been made. */
void allow_relaying(AllowList *calls);
