#pragma once

#include "export/service.h"

/* The `egress` list of the server's NetworkPolicy. Reports the rules that it cannot hold. */
json_t *egress_rules(Service *service);
