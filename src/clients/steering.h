/* A client hands an entry's variables to mcpcage, which runs outside the sandbox. Some of them
 * change what it does. */
#pragma once

#include "clients/site.h"

typedef enum {
    STEERS_NOTHING,
    STEERS_TOOLS,   /* Which programs, registries, proxies or certificates are used. */
    STEERS_MCPCAGE, /* Its policy, or the code in its process. */
} Steering;

Steering variable_steering(const char *name);

/* mcpcage reads such a variable, and then gives the server the right value for the sandbox. */
bool variable_is_set_inside(const char *name);

/* Adds the names of the entry's variables, and of those in its env file, that steer that much. */
void steering_find(const Site *site, Steering least, StrList *names);
