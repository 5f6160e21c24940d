#include "net/proxy.h"

#include <strings.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

enum {
    DEFAULT_PORT = 80,
    CREDENTIALS_MAX = 4096,
};

static char *base64(const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char *text = xcalloc((size + 2) / 3 * 4 + 1, 1);
    char *end = text;

    for (size_t at = 0; at < size; at += 3) {
        uint32_t group = 0;

        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < size ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            *end++ = at + i <= size ? digits[group >> (18 - 6 * i) & 63] : '=';
    }
    return text;
}

static char *authorization_line(const char *user_info, size_t length)
{
    size_t size = 0;
    AUTO_FREE char *plain = text_unescape(user_info, length, &size);

    if (!memchr(user_info, ':', length))
        plain[size++] = ':'; /* In the place of its NUL. */

    AUTO_FREE char *encoded = base64((const uint8_t *)plain, size);

    return xasprintf("Proxy-Authorization: Basic %s\r\n", encoded);
}

int proxy_parse(const char *url, Proxy *ret, Error *err)
{
    const char *user_info = strncasecmp(url, "http://", 7) == 0 ? url + 7 : url;
    const char *at_sign = strrchr(url, '@');
    const char *authority = at_sign ? at_sign + 1 : user_info;
    Proxy proxy = {0};

    if (user_info == url && strstr(url, "://"))
        return error_set(err, EINVAL, "only an http:// proxy is supported");
    if (!host_parse_authority(authority, strcspn(authority, "/"), &proxy.host, &proxy.port))
        return error_set(err, EINVAL, "it has no valid host and port");
    if (authority - user_info > CREDENTIALS_MAX)
        return error_set(err, EINVAL, "its credentials are too long");
    if (!proxy.port)
        proxy.port = DEFAULT_PORT;
    proxy.credentials =
        at_sign ? authorization_line(user_info, (size_t)(at_sign - user_info)) : xstrdup("");
    *ret = proxy;
    return 0;
}

static const char *name_in_use(const char *lower, const char *upper)
{
    const char *value = getenv(lower);

    return value && *value ? lower : upper;
}

static int read_proxy(const char *variable, Proxy *ret, Error *err)
{
    const char *url = getenv(variable);

    if (!url || !*url || proxy_parse(url, ret, err) == 0)
        return 0;
    error_add_context(err, "cannot use the proxy in %s", variable);
    return error_mend(err, "set %s to http://[USER:PASSWORD@]HOST:PORT, or unset it", variable);
}

int proxies_from_environment(Proxies *proxies, Error *err)
{
    const char *exempt = getenv(name_in_use("no_proxy", "NO_PROXY"));

    if (exempt)
        strlist_split(&proxies->exempt, exempt, ", \t");
    if (read_proxy(name_in_use("http_proxy", "HTTP_PROXY"), &proxies->http, err) < 0)
        return -1;
    return read_proxy(name_in_use("https_proxy", "HTTPS_PROXY"), &proxies->https, err);
}

void proxies_clear(Proxies *proxies)
{
    free(proxies->http.credentials);
    free(proxies->https.credentials);
    strlist_clear(&proxies->exempt);
    *proxies = (Proxies){0};
}

static bool range_exempts(const char *entry, const char *slash, const Host *host)
{
    Host range;
    char *end = NULL;
    unsigned long bits = strtoul(slash + 1, &end, 10);
    unsigned skipped;

    if (!host->is_address || !host_parse(entry, (size_t)(slash - entry), &range) ||
        !range.is_address || end == slash + 1 || *end)
        return false;
    skipped = address_is_ipv4(&range.address) ? IPV4_OFFSET * 8 : 0;
    return bits <= 128 - skipped &&
           address_is_within(&host->address, &range.address, skipped + bits);
}

static bool entry_exempts(const char *entry, const Host *host, uint16_t port)
{
    const char *slash = strchr(entry, '/');
    Host named;
    uint16_t named_port = 0;

    if (text_equal(entry, "*"))
        return true;
    if (slash)
        return range_exempts(entry, slash, host);
    entry += strspn(entry, "*.");
    if (!host_parse(entry, strlen(entry), &named) &&
        !host_parse_authority(entry, strlen(entry), &named, &named_port))
        return false;
    return (!named_port || named_port == port) &&
           (text_equal(host->text, named.text) ||
            (!host->is_address && name_is_below(host->text, named.text)));
}

bool proxies_apply(const Proxies *proxies, const Host *host, uint16_t port)
{
    for (size_t i = 0; i < proxies->exempt.count; i++)
        if (entry_exempts(proxies->exempt.items[i], host, port))
            return false;
    return proxies->http.port || proxies->https.port;
}
