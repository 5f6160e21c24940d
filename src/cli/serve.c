#include <stdio.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "gateway/gateway.h"
#include "policy/quantity.h"

typedef enum {
    CAP_COUNT,
    CAP_SIZE,
    CAP_TIME
} CapKind;

typedef struct {
    const char *flag;
    const char *text; /* The default, until the flag is given. */
    CapKind kind;
    uint64_t least, most;
    uint64_t *value;
} Cap;

static int read_cap(const Cap *cap, Error *err)
{
    UnitText (*show)(uint64_t) = cap->kind == CAP_SIZE ? size_text : duration_text;
    int result = 0;

    if (cap->kind == CAP_COUNT)
        result = integer_parse(cap->text, cap->least, cap->most, cap->value, err);
    else if (word_is(cap->text, "unlimited"))
        *cap->value = UNLIMITED;
    else
        result =
            (cap->kind == CAP_SIZE ? size_parse : duration_parse)(cap->text, NULL, cap->value, err);
    if (result < 0)
        return error_wrap(err, "%s", cap->flag);
    if (*cap->value < cap->least || *cap->value > cap->most)
        return error_set(err, ERANGE, "%s must be between %s and %s", cap->flag,
                         show(cap->least).text, show(cap->most).text);
    return 0;
}

static bool read_settings(int argc, char **argv, GatewaySettings *settings)
{
    const uint64_t day_ms = UINT64_C(24) * 3600 * 1000;
    Cap caps[] = {
        {"--max-sessions", "256", CAP_COUNT, 1, 65536, &settings->max_sessions},
        {"--max-connections", "1024", CAP_COUNT, 1, 65536, &settings->max_connections},
        {"--max-body", "4M", CAP_SIZE, 1 << 10, 1 << 30, &settings->max_body},
        {"--max-reply", "16M", CAP_SIZE, 1 << 10, 1 << 30, &settings->max_reply},
        {"--idle-timeout", "10m", CAP_TIME, 1, UNLIMITED, &settings->idle_ms},
        {"--client-timeout", "30s", CAP_TIME, 1, day_ms, &settings->client_ms},
        {"--drain-timeout", "8s", CAP_TIME, 0, day_ms, &settings->drain_ms},
    };
    Flag flags[ARRAY_LEN(caps) + 10] = {
        [ARRAY_LEN(caps)] = {"--config", .value = &settings->config},
        {"--store", .value = &settings->store},
        {"--listen", .value = &settings->listen},
        {"--token-file", .value = &settings->token_file},
        {"--no-auth", .on = &settings->no_auth},
        {"--accept-host", .values = &settings->hosts},
        {"--accept-origin", .values = &settings->origins},
        {"--sessions-only", .on = &settings->sessions_only},
        {"--verbose", .on = &settings->verbose},
        {0},
    };
    const Syntax syntax = {.command = "serve", .flags = flags};
    int result = 0;
    Error err;

    for (size_t i = 0; i < ARRAY_LEN(caps); i++)
        flags[i] = (Flag){caps[i].flag, .value = &caps[i].text};
    if (!arguments_read_many(&syntax, argc, argv, &settings->names))
        return false;
    for (size_t i = 0; i < ARRAY_LEN(caps) && result == 0; i++)
        result = read_cap(&caps[i], &err);
    if (result == 0 && gateway_check_settings(settings, &err) == 0)
        return true;
    error_print(&err);
    return false;
}

/* Wiped, so that no child inherits it, no policy can name it, and /proc does not show it. */
static char *take_token_variable(void)
{
    char *value = getenv(GATEWAY_TOKEN_VARIABLE);
    char *copy = value ? xstrdup(value) : NULL;

    if (value)
        explicit_bzero(value, strlen(value));
    (void)unsetenv(GATEWAY_TOKEN_VARIABLE);
    return copy;
}

int command_serve(int argc, char **argv)
{
    Error err;

    if (argc > 0 && text_equal(argv[0], GATEWAY_WORKER_FLAG)) {
        if (gateway_become_worker(&err) == 0)
            return command_run(argc - 1, argv + 1);
        error_print(&err);
        return EXIT_REFUSED;
    }

    AUTO_FREE char *token = take_token_variable();
    GatewaySettings settings = {.listen = GATEWAY_DEFAULT_LISTEN, .token = token};
    int status = read_settings(argc, argv, &settings)
                     ? exit_status_of(gateway_serve(&settings, &err), &err)
                     : EXIT_USAGE;

    strlist_clear(&settings.names);
    strlist_clear(&settings.hosts);
    strlist_clear(&settings.origins);
    return status;
}

int command_health(int argc, char **argv)
{
    const char *url = NULL;
    const Flag no_flags[] = {{0}};
    Error err;

    if (!arguments_read(&(Syntax){.command = "health", .flags = no_flags, .operand = &url}, argc,
                        argv))
        return EXIT_USAGE;

    int result = gateway_check_health(url ?: "http://" GATEWAY_DEFAULT_LISTEN "/health", &err);

    if (result == 0)
        printf("ok\n");
    return exit_status_of(result, &err);
}
