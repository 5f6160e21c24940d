/* `mcpcage serve`: the servers of a config file behind Streamable HTTP.
 *
 *   client ── http ── routes ─┬─ stateful  (a session)   ─┬─ instance ── worker ══ mcpcage run
 *                             └─ stateless (shared)      ─┘
 *
 * The gateway confines nothing itself. Each sandbox has a supervisor of its own, a fresh execution
 * of this program that knows one server's entry, and neither the token nor another's messages. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/strlist.h"

#define GATEWAY_DEFAULT_LISTEN "127.0.0.1:3100"
#define GATEWAY_TOKEN_VARIABLE "MCPCAGE_TOKEN"

/* The first argument of `serve` in a process that the gateway started for one sandbox. */
#define GATEWAY_WORKER_FLAG "--as-worker"

typedef struct {
    const char *config, *store, *token_file, *token; /* Each may be NULL. */
    const char *listen;
    StrList names; /* Empty for all servers. */
    StrList hosts, origins;
    bool no_auth, sessions_only, verbose;
    uint64_t max_sessions, max_connections;
    uint64_t max_body, max_reply;          /* Bytes. */
    uint64_t idle_ms, client_ms, drain_ms; /* Only the first may be UNLIMITED. */
} GatewaySettings;

/* What can be found wrong without looking at the host. */
int gateway_check_settings(const GatewaySettings *settings, Error *err);

/* Returns once a signal has made it drain. */
int gateway_serve(const GatewaySettings *settings, Error *err);

/* In a worker, before `run`: takes over what the gateway handed down. */
int gateway_become_worker(Error *err);

/* Succeeds if `url` answers 200 in time. */
int gateway_check_health(const char *url, Error *err);
