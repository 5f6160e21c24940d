/* All that it takes to start one server's sandboxes, fixed when the config file is loaded. */
#pragma once

#include "gateway/gateway.h"
#include "policy/snapshot.h"

typedef struct {
    char *name;
    char *store;
    bool holds_port; /* It publishes one, so that only one of its sandboxes can run at a time. */
    Snapshot snapshot;
    StrList run_args;    /* They hide the token file and the other servers' env files. */
    StrList environment; /* Ours, without the variables that only other servers ask for. */
} Recipe;

typedef struct {
    Recipe *items;
    size_t count;
} Recipes;

/* Reads the file once. Fails unless it has a server, and `run` would take the policy of each. */
int recipes_load(const GatewaySettings *settings, Recipes *ret, Error *err);
void recipes_clear(Recipes *recipes);
void recipe_clear(Recipe *recipe);
