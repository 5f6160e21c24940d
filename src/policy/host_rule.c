#include "policy/host_rule.h"

#include <arpa/inet.h>
#include <ctype.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "policy/quantity.h"

#define DIGITS "0123456789"
#define LABEL_LETTERS "abcdefghijklmnopqrstuvwxyz" DIGITS "-_"
#define FORMS "write a name, *.name, *, an address or a range, each with an optional :PORT"

enum {
    RULE_BYTES = 300,
    NAME_MAX_BYTES = 253,
    LABEL_MAX_BYTES = 63,
    MAPPED_PREFIX_BITS = 96,
    ADDRESS_BITS = 128,
};

static bool is_number(const char *text)
{
    return *text && !text[strspn(text, DIGITS)];
}

/* Never shows the whole URL, which may hold a password. */
static int refuse_url(const char *text, Error *err)
{
    static const char *const web_schemes[] = {"http", "https", "ws", "wss", NULL};
    const char *separator = strstr(text, "://");
    const char *start = separator ? separator + strlen("://") : text;
    const char *at = strrchr(start, '@');
    AUTO_FREE char *scheme = xstrndup(text, separator ? (size_t)(separator - text) : 0);

    /* After a slash, an @ belongs to the path, as in /@scope, unless a password came first. */
    if (at && (at < start + strcspn(start, "/?#") || strcspn(start, ":") < strcspn(start, "/")))
        start = at + 1;

    AUTO_FREE char *host = xstrndup(start, strcspn(start, "/?#"));
    bool lacks_port = separator && !text_is_one_of(scheme, web_schemes) && !strchr(host, ':');

    error_fill(err, EINVAL, "a host rule is not a URL: it has no scheme, user or path");
    if (!*host)
        return error_mend(err, FORMS);
    return error_mend(err, "did you mean '%s%s'?", host, lacks_port ? ":PORT" : "");
}

/* Turns 10.1.*.* into 10.1.0.0/16. */
static char *range_for_wildcard(const char *host)
{
    static const char *const endings[] = {"0.0.0/8", "0.0/16", "0/24"};
    size_t length = strspn(host, DIGITS ".");
    size_t dots = 0;

    for (size_t i = 0; i < length; i++)
        dots += host[i] == '.';
    if (!isdigit((unsigned char)host[0]) || dots < 1 || dots > 3 || host[length - 1] != '.' ||
        host[length + strspn(host + length, "*.")])
        return NULL;
    return xasprintf("%.*s%s", (int)length, host, endings[dots - 1]);
}

static int refuse_wildcard(const char *host, const char *port_text, Error *err)
{
    const char *star = strrchr(host, '*');
    const char *rest = star ? star + 1 : host;
    AUTO_FREE char *range = range_for_wildcard(host);

    /* In api-*.example.com or a*b.example.com, the whole label goes. */
    if (star && star != host)
        rest += strcspn(rest, ".");
    rest += strspn(rest, ".");
    error_fill(err, EINVAL, "'%s': a wildcard stands alone, or as '*.' before a name", host);
    if (range)
        return error_mend(err, "did you mean '%s%s'?", range, port_text);
    if (!strchr(rest, '.'))
        return error_mend(err, "name each host, or write *.example.com for its subdomains");
    return error_mend(err, "did you mean '*.%s%s'?", rest, port_text);
}

static int check_name(const char *name, Error *err)
{
    const char *label = name;

    for (const char *at = name; *at; at++) {
        if ((unsigned char)*at >= 0x80) {
            error_fill(err, EINVAL, "'%s' has letters outside ASCII", name);
            return error_mend(err, "write the name in its xn-- form, which 'idn2 NAME' shows");
        }
    }
    for (;; label++) {
        size_t length = strspn(label, LABEL_LETTERS);

        if (!length || length > LABEL_MAX_BYTES || strlen(name) > NAME_MAX_BYTES ||
            (label[length] && label[length] != '.')) {
            error_fill(err, EINVAL, "'%s' is not a host name", name);
            return error_mend(err, FORMS);
        }
        if (!label[length])
            break;
        label += length;
    }
    /* Resolvers take 127.1, 010.0.0.1 and 0x7f000001 for addresses, each in their own way. */
    if (is_number(label) || text_starts_with(label, "0x")) {
        error_fill(err, EINVAL, "'%s' is neither a name nor an address", name);
        return error_mend(err, "write an address as four numbers up to 255, without leading zeros");
    }
    return 0;
}

static char *range_text(const HostRule *rule)
{
    char address[INET6_ADDRSTRLEN] = "";
    char prefix[16] = "";
    bool is_v4 = IN6_IS_ADDR_V4MAPPED(&rule->address);
    bool brackets = !is_v4 && rule->port;

    (void)inet_ntop(is_v4 ? AF_INET : AF_INET6, rule->address.s6_addr + (is_v4 ? 12 : 0), address,
                    sizeof address);
    if (rule->prefix_bits < ADDRESS_BITS)
        text_format(prefix, sizeof prefix, "/%u",
                    rule->prefix_bits - (is_v4 ? MAPPED_PREFIX_BITS : 0));
    return xasprintf("%s%s%s%s", brackets ? "[" : "", address, prefix, brackets ? "]" : "");
}

/* Returns 1 for an address or a range, 0 for anything else, or -1. */
static int read_range(const char *host, const char *port_text, HostRule *rule, Error *err)
{
    const char *slash = strchr(host, '/');
    AUTO_FREE char *address = xstrndup(host, strcspn(host, "/"));
    uint8_t *bytes = rule->address.s6_addr;
    unsigned skipped = 0;
    bool has_host_bits = false;

    if (inet_pton(AF_INET, address, bytes + 12) == 1) {
        bytes[10] = bytes[11] = 0xff;
        skipped = MAPPED_PREFIX_BITS;
    } else if (inet_pton(AF_INET6, address, bytes) != 1) {
        return 0;
    }

    uint64_t bits = ADDRESS_BITS - skipped;

    if (slash && !is_number(slash + 1))
        return refuse_url(host, err);
    if (slash && integer_parse(slash + 1, 0, bits, &bits, err) < 0)
        return error_wrap(err, "the prefix length of '%s'", host);
    rule->kind = HOST_RULE_RANGE;
    rule->prefix_bits = (unsigned)bits + skipped;
    for (unsigned bit = rule->prefix_bits; bit < ADDRESS_BITS; bit++) {
        uint8_t mask = (uint8_t)(0x80U >> bit % 8);

        has_host_bits |= (bytes[bit / 8] & mask) != 0;
        bytes[bit / 8] &= (uint8_t)~mask;
    }
    if (!has_host_bits)
        return 1;

    AUTO_FREE char *range = range_text(rule);

    error_fill(err, EINVAL, "'%s' could mean one address or a whole range", host);
    return error_mend(err, "did you mean '%s%s', or '%s' alone?", range, port_text, address);
}

/* Cuts the port off `text`, and takes an IPv6 address or range out of its brackets. */
static int split_port(char *text, uint16_t *ret_port, Error *err)
{
    char *close = text[0] == '[' ? strchr(text, ']') : NULL;
    char *colon = strrchr(close ? close : text, ':');
    uint64_t port = 0;

    if (colon && (close || colon == strchr(text, ':'))) {
        if (strchr(colon, '/'))
            return refuse_url(text, err);
        if (integer_parse(colon + 1, 1, UINT16_MAX, &port, err) < 0) {
            error_add_context(err, "the port of '%s'", text);
            return error_mend(err, "write one rule for each port, or list them with --allow-port");
        }
        *colon = '\0';
    }
    if (close && (close[1] == '\0' || close[1] == '/') &&
        memchr(text, ':', (size_t)(close - text))) {
        memmove(close, close + 1, strlen(close));
        memmove(text, text + 1, strlen(text));
    }
    *ret_port = (uint16_t)port;
    return 0;
}

static int read_name(const char *host, const char *port_text, HostRule *rule, Error *err)
{
    const char *name = text_starts_with(host, "*.") ? host + strlen("*.") : host;

    if (text_equal(host, "*")) {
        rule->kind = HOST_RULE_ANY;
        return 0;
    }
    if (strchr(host, ':')) {
        error_fill(err, EINVAL, "'%s' is not an IPv6 address", host);
        return error_mend(err, "with a port, put the address in brackets: [2001:db8::1]:443");
    }
    if (strpbrk(host, "/?#"))
        return refuse_url(host, err);
    if (strchr(name, '*') || host[0] == '.' || text_equal(host, "*."))
        return refuse_wildcard(host, port_text, err);
    if (check_name(name, err) < 0)
        return -1;
    rule->kind = name == host ? HOST_RULE_NAME : HOST_RULE_SUBDOMAINS;
    rule->name = xstrdup(name);
    return 0;
}

int host_rule_parse(const char *text, HostRule *ret, Error *err)
{
    AUTO_FREE char *host = xstrdup(text);
    char port_text[8] = "";
    HostRule rule = {0};

    for (char *at = host; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    if (strstr(host, "://") || strchr(host, '@'))
        return refuse_url(host, err);
    if (strlen(host) > RULE_BYTES)
        return error_set(err, EINVAL, "'%.40s...' is too long for a host rule", host);
    if (split_port(host, &rule.port, err) < 0)
        return -1;
    if (rule.port)
        text_format(port_text, sizeof port_text, ":%u", rule.port);
    if (text_ends_with(host, ".") && !text_equal(host, "*."))
        host[strlen(host) - 1] = '\0';

    int is_range = read_range(host, port_text, &rule, err);

    if (is_range < 0 || (!is_range && read_name(host, port_text, &rule, err) < 0))
        return -1;

    AUTO_FREE char *range = is_range ? range_text(&rule) : NULL;

    rule.text = xasprintf("%s%s", range ? range : host, port_text);
    *ret = rule;
    return 0;
}

void host_rule_clear(HostRule *rule)
{
    free(rule->name);
    free(rule->text);
    free(rule->origin);
    *rule = (HostRule){0};
}
