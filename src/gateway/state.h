/* The state of the gateway, shared by the files of this folder.
 *
 * A Service is a server of the config file. An Instance is one sandbox of it: a client's session,
 * or the one that its stateless clients share. An Exchange is an HTTP response that an instance has
 * yet to finish, and a Pending is a request whose reply goes there.
 *
 * Exchanges and instances are freed only from the event loop: when the response is over, and when
 * the worker has been reaped. So no function here pulls a list from under its caller. */
#pragma once

#include <sys/queue.h>

#include "gateway/access.h"
#include "gateway/post.h"
#include "gateway/tallies.h"
#include "gateway/worker.h"

enum {
    SESSION_ID_DIGITS = 32
};

typedef struct Gateway Gateway;
typedef struct Instance Instance;
typedef struct Scrape Scrape;

typedef struct Service {
    Gateway *gateway;
    char *name;
    bool holds_port; /* It publishes one, so only one of its sandboxes can run at a time. */
    bool is_removed; /* It stays until its last instance has gone. */
    Tallies tallies;

    unsigned crashes_in_a_row;
    uint64_t last_crash_ms;
    char *last_crash;

    uint64_t needs_session_until_ms; /* It was found not to speak the stateless protocol. */
    char *needs_session_why;
    json_t *mirrored; /* For each tool, the arguments that clients repeat in headers. */
    TAILQ_ENTRY(Service) link;
} Service;

typedef struct {
    char *id, *token;               /* As the server knows them, spelled as in a Token. */
    char *client_id, *client_token; /* As the client does. Tokens may be empty. */
    Method method;
    uint64_t started_us;
    bool is_answered;
} Pending;

typedef struct Exchange {
    Instance *instance;
    HttpCall *call;
    struct {
        Pending *items;
        size_t count; /* 0 for the stream of a GET. */
    } requests;
    size_t unanswered;
    bool is_streaming, is_done;
    struct event *quiet;

    /* Only in a shared instance. */
    char *held, *version; /* The request, until the server is known to speak its version. */
    TAILQ_ENTRY(Exchange) link;
} Exchange;

/* What differs between the protocol's two eras. */
typedef struct {
    void (*on_message)(Instance *instance, Span text, const Envelope *envelope);
    void (*on_abandoned)(Exchange *exchange); /* The client left before its reply. */
    size_t unsent_max; /* With more than this on its way to clients, the server is held back. */
} Era;

extern const Era STATEFUL, STATELESS;

struct Instance {
    Service *service;
    const Era *era;
    Worker *worker;
    TAILQ_HEAD(ExchangeList, Exchange) exchanges; /* Oldest first. */
    struct event *timer;                          /* For idleness, and then for retiring. */
    uint64_t started_ms;
    bool is_established;     /* The server has answered `initialize`, or our `server/discover`. */
    const char *retired_why; /* It takes no more requests, and closes after those that it has. */
    bool is_closed;

    /* A session's. */
    char session_id[SESSION_ID_DIGITS + 1];
    StrList unrouted; /* Messages for which no stream was open. */
    size_t unrouted_bytes;

    /* A shared one's. */
    json_t *versions;
    bool is_of_older_era;
    TAILQ_ENTRY(Instance) link;
};

struct Gateway {
    const GatewaySettings *settings;
    struct event_base *loop;
    Console *console;
    HttpServer *http;
    Access access;
    Launcher *launcher;
    TAILQ_HEAD(, Service) services;
    TAILQ_HEAD(, Instance) instances;
    Scrape *scrape;
    bool is_draining, is_config_stale;
};

/* services.c */
int services_load(Gateway *gateway, Error *err); /* On failure, all is as it was. */
void services_prune(Gateway *gateway);           /* Frees the removed ones that have no instance. */
Service *services_find(Gateway *gateway, const char *name); /* NULL finds the only one. */
bool service_may_start(const Service *service, Refusal *refusal);
void service_note_crash(Service *service, const char *cause, bool was_early);

/* instance.c */
Instance *instance_start(Service *service, const Era *era, Refusal *refusal);
bool instance_has_room(const Instance *instance, Refusal *refusal);
Pending *instance_find(const Instance *instance, const char *id, Exchange **ret_exchange);
Pending *instance_find_token(const Instance *instance, const char *token, Exchange **ret_exchange);
void instance_settle(Instance *instance); /* After a change to its exchanges. */
void instance_retire(Instance *instance, const char *why);
void instance_close(Instance *instance, int code, const char *why); /* Answers all that waits. */
void instance_refuse_question(Instance *instance, const char *id, const char *why);
void instance_reaped(Instance *instance, int wait_status);

/* exchange.c */
Exchange *exchange_new(Instance *instance, HttpCall *call);
Pending *exchange_expect(Exchange *exchange, const Envelope *request);
void exchange_name_session(const Exchange *exchange); /* If it is the first of one. */
void exchange_begin_stream(Exchange *exchange);
void exchange_send(Exchange *exchange, Span message);
/* `status` counts only if nothing has been sent yet. An empty `reply` settles it without one. */
void exchange_answer(Exchange *exchange, Pending *pending, int status, Span reply, Outcome outcome);
void exchange_fail(Exchange *exchange, Pending *pending, int status, int code, const char *why);
void exchange_fail_unfit(Exchange *exchange, Pending *pending);
void exchange_end(Exchange *exchange, int code, const char *why);
bool exchange_is_for(const Exchange *exchange, Method method);
void exchange_free(Exchange *exchange);

/* stateful.c */
void stateful_post(Service *service, HttpCall *call, const Post *post);
void stateful_get(Service *service, HttpCall *call);
void stateful_delete(Service *service, HttpCall *call);

/* stateless.c */
void stateless_post(Service *service, HttpCall *call, const Message *message);
void stateless_end_subscription(Exchange *exchange); /* In good order, if it is one. */
void stateless_drop_subscription(Exchange *exchange, const char *why); /* With an error. */

/* discovery.c */
Instance *discovery_find_or_start(Service *service, Refusal *refusal);
void discovery_read_answer(Instance *instance, Span reply);
void discovery_release(Exchange *exchange); /* Sends a held request, or refuses its version. */
void discovery_give_up(Instance *instance, const char *cause);

/* routes.c */
HttpSetup routes_setup(Gateway *gateway);

/* scrape.c */
void scrape_answer(Gateway *gateway, HttpCall *call);
void scrape_reaped(Gateway *gateway, pid_t pid);
void scrape_abandon(Gateway *gateway);

/* shed.c: gives up what the gateway needed only for its start. */
int gateway_shed(const Gateway *gateway, Error *err);

/* metrics.c. `runs` is what `ps --json` printed, or NULL. */
void metrics_write(const Gateway *gateway, const json_t *runs, struct evbuffer *out);
