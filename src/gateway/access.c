#include "gateway/access.h"

#include <strings.h>

#include "base/text.h"

static bool is_local(const Host *host)
{
    return host->is_address ? address_is_loopback(&host->address)
                            : text_equal(host->text, "localhost");
}

static bool parse_host(const char *text, Host *ret)
{
    uint16_t port;

    return host_parse_authority(text, strlen(text), ret, &port);
}

/* SCHEME://HOST[:PORT], and nothing more. */
static bool parse_origin(const char *origin, Host *ret)
{
    const char *separator = strstr(origin, "://");

    return separator && separator > origin && parse_host(separator + strlen("://"), ret);
}

int access_check_settings(const GatewaySettings *settings, Error *err)
{
    Host host;

    for (size_t i = 0; i < settings->hosts.count; i++) {
        if (parse_host(settings->hosts.items[i], &host))
            continue;
        error_fill(err, EINVAL, "--accept-host: '%s' is not a host", settings->hosts.items[i]);
        return error_mend(err, "write one name, such as mcp.example.com");
    }
    for (size_t i = 0; i < settings->origins.count; i++) {
        if (parse_origin(settings->origins.items[i], &host))
            continue;
        error_fill(err, EINVAL, "--accept-origin: '%s' is not an origin",
                   settings->origins.items[i]);
        return error_mend(err,
                          "write it as a browser does, without a path: https://app.example.com");
    }
    return 0;
}

/* This check is against DNS rebinding, which takes a name. On a public address, names that we
 * cannot know lead here, and it is the token that a rebinding page lacks. */
static bool accepts_host(const Access *access, const Host *host)
{
    const StrList *names = &access->settings->hosts;
    Host named;

    if (host->is_address || is_local(host))
        return true;
    for (size_t i = 0; i < names->count; i++)
        if (parse_host(names->items[i], &named) && text_equal(named.text, host->text))
            return true;
    return names->count == 0 && !access->is_loopback && !access->settings->no_auth;
}

static bool is_named_origin(const Access *access, const char *origin)
{
    for (size_t i = 0; origin && i < access->settings->origins.count; i++)
        if (strcasecmp(access->settings->origins.items[i], origin) == 0)
            return true;
    return false;
}

bool access_check_source(const Access *access, HttpCall *call, Refusal *refusal)
{
    const Host *host = http_host(call);
    const char *origin = http_header(call, "Origin");
    Host page;

    if (!host->text[0])
        return decline(refusal, 400, RPC_HTTP_REFUSED, "the request has no Host header");
    if (!accepts_host(access, host))
        return decline(refusal, 403, RPC_HTTP_REFUSED,
                       "this host name is not accepted; to accept it, add --accept-host %s",
                       host->text);
    if (is_named_origin(access, origin)) {
        http_add_header(call, "Access-Control-Allow-Origin", origin);
        http_add_header(call, "Access-Control-Expose-Headers",
                        "Mcp-Session-Id, Retry-After, WWW-Authenticate");
    } else if (origin && !(parse_origin(origin, &page) && is_local(&page))) {
        return decline(refusal, 403, RPC_HTTP_REFUSED,
                       "this origin is not accepted; to accept it, name it with --accept-origin");
    }
    return true;
}

bool access_answer_preflight(const Access *access, HttpCall *call)
{
    if (!text_equal(http_method(call), "OPTIONS") ||
        !is_named_origin(access, http_header(call, "Origin")))
        return false;
    http_add_header(call, "Access-Control-Allow-Methods", "GET, POST, DELETE");
    http_add_header(call, "Access-Control-Allow-Headers",
                    http_header(call, "Access-Control-Request-Headers") ?: "");
    http_add_header(call, "Access-Control-Max-Age", "600");
    http_respond(call, 204, NULL, (Span){0});
    return true;
}

bool access_check_bearer(const Access *access, HttpCall *call, Refusal *refusal)
{
    static const char scheme[] = "Bearer ";
    const char *header = http_header(call, "Authorization");
    Bearer offered = {0};

    if (access->settings->no_auth)
        return true;
    if (!header || strncasecmp(header, scheme, strlen(scheme)) != 0) {
        http_add_header(call, "WWW-Authenticate", "Bearer realm=\"mcpcage\"");
        return decline(refusal, 401, RPC_HTTP_REFUSED,
                       "a token is needed: send the header 'Authorization: Bearer TOKEN'");
    }
    header += strlen(scheme);
    if (text_copy(offered.text, sizeof offered.text, header + strspn(header, " ")) &&
        secrets_equal(&offered, &access->bearer, sizeof offered))
        return true;
    http_add_header(call, "WWW-Authenticate", "Bearer realm=\"mcpcage\", error=\"invalid_token\"");
    return decline(refusal, 401, RPC_HTTP_REFUSED, "the token is wrong");
}
