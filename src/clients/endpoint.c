#include "clients/endpoint.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define HOST_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ._-" DIGITS

static const char *const LOOPBACK[] = {"", "localhost", "127.0.0.1", "[::1]", "0.0.0.0", NULL};

/* NULL for an unknown scheme. */
static const char *usual_port(const char *url)
{
    static const char *const ports[][2] = {
        {"https://", "443"},       {"http://", "80"},     {"postgres://", "5432"},
        {"postgresql://", "5432"}, {"mysql://", "3306"},  {"mariadb://", "3306"},
        {"redis://", "6379"},      {"rediss://", "6379"}, {"mongodb://", "27017"},
    };

    for (size_t i = 0; i < ARRAY_LEN(ports); i++)
        if (strncasecmp(url, ports[i][0], strlen(ports[i][0])) == 0)
            return ports[i][1];
    return strstr(url, "://") ? NULL : "443";
}

/* The value of a parameter in the query, or NULL. */
static char *parameter(const char *query, const char *name)
{
    for (const char *at = query; *at && *at != '#'; at += 1 + strcspn(at + 1, "&#"))
        if (text_starts_with(at + 1, name) && at[1 + strlen(name)] == '=')
            return xstrndup(at + 2 + strlen(name), strcspn(at + 2 + strlen(name), "&#"));
    return NULL;
}

static char *socket_folder(const char *text)
{
    char *path = xcalloc(strlen(text) + 1, 1);

    for (char *to = path; *text; to++) {
        bool is_slash = strncasecmp(text, "%2F", 3) == 0;

        *to = *(is_slash ? "/" : text);
        text += is_slash ? 3 : 1;
    }
    if (*path != '/' || path[strspn(path, HOST_LETTERS "/")])
        free(TAKE_PTR(path));
    return path;
}

static char *read_host(const char *text, const char *port)
{
    size_t length =
        *text == '[' ? 1 + strspn(text + 1, DIGITS "abcdefABCDEF:.") : strspn(text, HOST_LETTERS);

    if (*text == '[' && text[length++] != ']')
        return NULL;
    if (text[length] == ':')
        port = text + length + 1;
    else if (text[length])
        return socket_folder(text);

    long number = port && !port[strspn(port, DIGITS)] ? strtol(port, NULL, 10) : 0;
    AUTO_FREE char *host = xstrndup(text, length);

    if (number < 1 || number > UINT16_MAX)
        return NULL;
    return xasprintf("%s:%ld", text_is_one_of(host, LOOPBACK) ? "localhost" : host, number);
}

bool endpoints_read(const char *url, StrList *endpoints)
{
    const char *scheme_end = strstr(url, "://");
    const char *start = scheme_end ? scheme_end + strlen("://") : url;
    const char *end = start + strcspn(start, "/?#");
    const char *at_sign = strrchr(start, '@');

    /* A later '@' may end a password with a slash in it, whose first half then looks like a port.
     */
    if (!*url || (at_sign && at_sign > end))
        return false;
    if (at_sign)
        start = at_sign + 1;

    const char *query = strchrnul(end, '?');
    AUTO_FREE char *hosts = parameter(query, "host") ?: xstrndup(start, (size_t)(end - start));
    AUTO_FREE char *port = parameter(query, "port");
    AUTO_STRLIST StrList written = {0};
    AUTO_STRLIST StrList found = {0};

    strlist_split(&written, hosts, ",");
    if (!written.count)
        strlist_add(&written, "");
    for (size_t i = 0; i < written.count; i++) {
        char *endpoint = read_host(written.items[i], port ?: usual_port(url));

        if (!endpoint)
            return false;
        strlist_take(&found, endpoint);
    }
    for (size_t i = 0; i < found.count; i++)
        strlist_add_once(endpoints, found.items[i]);
    return true;
}
