#include "net/link.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "net/rules.h"
#include "net/scope.h"

#define CALLBACK_PARAMETER "redirect_uri="

/* Those of RFC 3986. That leaves out the backslash, which browsers take for a slash. */
static const char ALLOWED[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
                              "-._~:/?#[]@!$&'()*+,;=%";

static bool is_escape(const char *at)
{
    return at[0] == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
}

static int check_characters(const char *text, Error *err)
{
    if (strnlen(text, LINK_MAX + 1) > LINK_MAX)
        return error_set(err, E2BIG, "it is longer than %d bytes", LINK_MAX);
    if (text[strspn(text, ALLOWED)])
        return error_set(err, EINVAL, "it holds a character that a link cannot");
    for (const char *at = text; (at = strchr(at, '%')); at++)
        if (!is_escape(at))
            return error_set(err, EINVAL, "it holds a broken %% escape");
    return 0;
}

/* Browsers read 127.1 and 0x7f000001 as addresses. No top-level domain begins with a digit. */
static bool is_disguised_address(const Host *host)
{
    const char *dot = strrchr(host->text, '.');

    return !host->is_address && isdigit((unsigned char)(dot ? dot[1] : host->text[0]));
}

static int parse_origin(const char *text, WebLink *link, Error *err)
{
    link->is_https = text_starts_with(text, "https://");
    if (!link->is_https && !text_starts_with(text, "http://"))
        return error_set(err, EINVAL, "it is not an http or https link");

    const char *authority = strchr(text, '/') + 2;
    size_t length = strcspn(authority, "/?#");

    /* This refuses a user name too, with which a link can seem to lead elsewhere. */
    if (!host_parse_authority(authority, length, &link->host, &link->port) ||
        is_disguised_address(&link->host))
        return error_set(err, EINVAL, "it does not begin with a plain host name or address");
    if (!link->port && authority[length - 1] != ']' && memchr(authority, ':', length))
        return error_set(err, EINVAL, "its port is not from 1 to 65535");
    if (!link->port)
        link->port = link->is_https ? 443 : 80;
    return 0;
}

static char *decode(const char *text, size_t length)
{
    char *plain = xcalloc(length + 1, 1);

    for (size_t from = 0, to = 0; from < length; from++, to++) {
        plain[to] = text[from];
        if (!is_escape(text + from))
            continue;
        plain[to] = (char)strtol((char[]){text[from + 1], text[from + 2], '\0'}, NULL, 16);
        from += 2;
    }
    return plain;
}

static uint16_t find_callback_port(const char *text)
{
    const char *at = text + strcspn(text, "?#");

    while (*at && *at != '#' && !text_starts_with(at + 1, CALLBACK_PARAMETER))
        at += 1 + strcspn(at + 1, "&#");
    if (!*at || *at == '#')
        return 0;
    at += 1 + strlen(CALLBACK_PARAMETER);

    AUTO_FREE char *uri = decode(at, strcspn(at, "&#"));
    WebLink callback = {0};
    Error ignored;

    if (parse_origin(uri, &callback, &ignored) < 0 || !link_is_to_loopback(&callback))
        return 0;
    return callback.port;
}

int link_parse(const char *text, WebLink *ret, Error *err)
{
    WebLink link = {0};

    if (check_characters(text, err) < 0 || parse_origin(text, &link, err) < 0)
        return -1;
    link.callback_port = find_callback_port(text);
    *ret = link;
    return 0;
}

char *link_origin(const WebLink *link)
{
    uint16_t usual = link->is_https ? 443 : 80;

    return xasprintf("%s://%s", link->is_https ? "https" : "http",
                     host_text(&link->host, link->port == usual ? 0 : link->port).text);
}

bool link_is_to_loopback(const WebLink *link)
{
    const Host *host = &link->host;

    if (host->is_address)
        return address_is_loopback(&host->address) || address_is_unspecified(&host->address);
    return text_equal(host->text, "localhost") || name_is_below(host->text, "localhost");
}

/* Whether a rule is about this very host, as `*` is not. */
static bool is_named_by_rule(const NetworkPolicy *policy, const Host *host, uint16_t port)
{
    Verdict verdict = rules_judge_connection(policy, host, port);

    if (policy->mode != NETWORK_PARTIAL || verdict.kind != VERDICT_ALLOWED)
        return false;
    return host->is_address ? verdict.rule->prefix_bits == 128 : rules_spell_out(policy, host);
}

LinkVerdict link_judge(const NetworkPolicy *policy, const WebLink *link)
{
    static const Host localhost = {.text = "localhost"};
    const Host *host = link_is_to_loopback(link) ? &localhost : &link->host;

    if (host->is_address ? address_scope(&host->address) != SCOPE_PUBLIC
                         : name_sounds_local(host->text))
        return is_named_by_rule(policy, host, link->port) ? LINK_MAY_OPEN : LINK_LOCAL;
    if (policy->mode == NETWORK_FULL ||
        (policy->mode == NETWORK_PARTIAL &&
         rules_judge_connection(policy, host, link->port).kind == VERDICT_ALLOWED))
        return LINK_MAY_OPEN;
    return LINK_UNLISTED;
}
