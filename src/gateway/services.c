/* The servers of the config file: loading them, loading them anew, and backing off. */
#include <sys/param.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "gateway/state.h"
#include "mcp/rpc_error.h"

enum {
    CRASHES_BEFORE_BACKOFF = 3,
    FIRST_BACKOFF_MS = 1000,
    LAST_BACKOFF_MS = 60000,
    CRASHES_FORGOTTEN_MS = 5 * LAST_BACKOFF_MS,
};

static uint64_t backoff_ms(const Service *service)
{
    if (service->crashes_in_a_row < CRASHES_BEFORE_BACKOFF)
        return 0;

    unsigned doublings = MIN(service->crashes_in_a_row - CRASHES_BEFORE_BACKOFF, 16);

    return MIN((uint64_t)FIRST_BACKOFF_MS << doublings, LAST_BACKOFF_MS);
}

void service_note_crash(Service *service, const char *cause, bool was_early)
{
    uint64_t since_last = clock_now_ms() - service->last_crash_ms;

    service->tallies.crashes++;
    /* Sandboxes that go down together are one failure, as far as the wait is concerned. */
    if (!was_early || since_last < backoff_ms(service))
        return;
    if (since_last > CRASHES_FORGOTTEN_MS)
        service->crashes_in_a_row = 0;
    service->crashes_in_a_row++;
    service->last_crash_ms = clock_now_ms();
    free(service->last_crash);
    service->last_crash = xstrdup(cause);
}

static bool has_instance(const Service *service)
{
    const Instance *instance;

    TAILQ_FOREACH(instance, &service->gateway->instances, link)
    if (instance->service == service)
        return true;
    return false;
}

bool service_may_start(const Service *service, Refusal *refusal)
{
    uint64_t now = clock_now_ms();
    uint64_t until = service->last_crash_ms + backoff_ms(service);

    if (service->gateway->is_draining)
        return decline(refusal, 503, RPC_UNAVAILABLE, "the gateway is shutting down");
    if (service->holds_port && has_instance(service))
        return decline(refusal, 503, RPC_UNAVAILABLE,
                       "'%s' publishes a port, so it can have only one session at a time",
                       service->name);
    if (now >= until)
        return true;

    unsigned seconds = (unsigned)howmany(until - now, 1000);

    decline(refusal, 503, RPC_SERVER_FAILED,
            "'%s' has failed %u times in a row, and may start again in %us; the last time: %s",
            service->name, service->crashes_in_a_row, seconds, service->last_crash);
    refusal->retry_seconds = seconds;
    return false;
}

static Service *find_any(Gateway *gateway, const char *name)
{
    Service *service;

    TAILQ_FOREACH(service, &gateway->services, link)
    if (text_equal(service->name, name))
        return service;
    return NULL;
}

Service *services_find(Gateway *gateway, const char *name)
{
    Service *service;
    Service *found = NULL;

    TAILQ_FOREACH(service, &gateway->services, link)
    {
        if (service->is_removed || (name && !text_equal(service->name, name)))
            continue;
        if (found)
            return NULL;
        found = service;
    }
    return found;
}

static void retire_instances(Service *service, const char *why)
{
    Instance *instance;

    console_say(service->gateway->console, "%s: %s", service->name, why);
    TAILQ_FOREACH(instance, &service->gateway->instances, link)
    if (instance->service == service)
        instance_retire(instance, why);
    (void)json_object_clear(service->mirrored);
}

static void take_server(Gateway *gateway, const json_t *server)
{
    const char *name = json_string_at(server, "name");
    Service *service = find_any(gateway, name);

    if (!service) {
        service = xcalloc(1, sizeof *service);
        service->gateway = gateway;
        service->name = xstrdup(name);
        service->mirrored = json_new_object();
        TAILQ_INSERT_TAIL(&gateway->services, service, link);
    } else if (json_is_true(json_object_get(server, "hasChanged"))) {
        retire_instances(service, "the server's entry in the config file has changed");
    }
    service->holds_port = json_is_true(json_object_get(server, "holdsPort"));
    service->is_removed = false;
    /* Whoever reloads may have mended what was wrong, in the file or beside it. */
    service->crashes_in_a_row = 0;
    service->needs_session_until_ms = 0;
}

static bool is_listed(const json_t *servers, const char *name)
{
    for (size_t i = 0; i < json_array_size(servers); i++)
        if (text_equal(json_string_at(json_array_get(servers, i), "name"), name))
            return true;
    return false;
}

/* A stream may stay open for ever, and would go on serving whoever had only the old token. */
static void end_streams(Gateway *gateway)
{
    Instance *instance;
    Exchange *exchange;

    TAILQ_FOREACH(instance, &gateway->instances, link)
    {
        TAILQ_FOREACH(exchange, &instance->exchanges, link)
        {
            if (instance->era == &STATELESS)
                stateless_drop_subscription(exchange, "the token has changed");
            else if (exchange->requests.count == 0)
                exchange_end(exchange, RPC_STOPPED, "the token has changed");
        }
    }
}

static void take_token(Gateway *gateway, const json_t *listing)
{
    const json_t *remarks = json_object_get(listing, "remarks");
    Bearer bearer = {0};

    for (size_t i = 0; i < json_array_size(remarks); i++)
        console_say(gateway->console, "%s", json_string_value(json_array_get(remarks, i)));
    text_copy(bearer.text, sizeof bearer.text, json_string_at(listing, "token"));
    if (!secrets_equal(&bearer, &gateway->access.bearer, sizeof bearer))
        end_streams(gateway);
    gateway->access.bearer = bearer;
}

int services_load(Gateway *gateway, Error *err)
{
    AUTO_JSON json_t *listing = NULL;
    Service *service;

    if (launcher_load(gateway->launcher, &listing, err) < 0)
        return -1;

    const json_t *servers = json_object_get(listing, "servers");

    take_token(gateway, listing);
    TAILQ_FOREACH(service, &gateway->services, link)
    {
        if (service->is_removed || is_listed(servers, service->name))
            continue;
        service->is_removed = true;
        retire_instances(service, "the server was removed from the config file");
    }
    for (size_t i = 0; i < json_array_size(servers); i++)
        take_server(gateway, json_array_get(servers, i));
    services_prune(gateway);
    return 0;
}

void services_prune(Gateway *gateway)
{
    for (Service *service = TAILQ_FIRST(&gateway->services), *next; service; service = next) {
        next = TAILQ_NEXT(service, link);
        if (!service->is_removed || has_instance(service))
            continue;
        TAILQ_REMOVE(&gateway->services, service, link);
        free(service->name);
        free(service->last_crash);
        free(service->needs_session_why);
        json_decref(service->mirrored);
        free(service);
    }
}
