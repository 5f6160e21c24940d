#include "net/host.h"

#include <arpa/nameser.h>

#include "base/cleanup.h"
#include "base/text.h"

static bool is_label_character(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-' || c == '_';
}

static bool is_name(const char *text)
{
    size_t label = 0;

    for (; *text; text++) {
        if (*text == '.' && label > 0)
            label = 0;
        else if (!is_label_character(*text) || ++label > NS_MAXLABEL)
            return false;
    }
    return label > 0;
}

bool host_parse(const char *text, size_t length, Host *ret)
{
    Host host = {0};

    if (length > 0 && text[length - 1] == '.')
        length--;
    if (length >= sizeof host.text || memchr(text, '\0', length))
        return false;
    for (size_t i = 0; i < length; i++)
        host.text[i] = (char)(text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i]);
    if (address_parse(host.text, &host.address))
        host = host_from_address(&host.address);
    else if (!is_name(host.text))
        return false;
    *ret = host;
    return true;
}

/* Takes nothing, ":" or ":DIGITS". */
static bool parse_port(const char *text, const char *end, uint16_t *ret)
{
    unsigned port = 0;

    if (text < end && *text++ != ':')
        return false;
    for (; text < end; text++) {
        if (*text < '0' || *text > '9')
            return false;
        port = port * 10 + (unsigned)(*text - '0');
        if (port > UINT16_MAX)
            return false;
    }
    *ret = (uint16_t)port;
    return true;
}

bool host_parse_authority(const char *text, size_t length, Host *ret, uint16_t *ret_port)
{
    const char *end = text + length;
    const char *stop;

    if (length > 0 && text[0] == '[') {
        stop = memchr(text, ']', length);
        return stop && memchr(text, ':', (size_t)(stop - text)) &&
               parse_port(stop + 1, end, ret_port) &&
               host_parse(text + 1, (size_t)(stop - text) - 1, ret);
    }
    stop = memchr(text, ':', length);
    if (!stop)
        stop = end;
    return parse_port(stop, end, ret_port) && host_parse(text, (size_t)(stop - text), ret);
}

Host host_from_address(const Address *address)
{
    Host host = {.is_address = true, .address = *address};

    text_copy(host.text, sizeof host.text, address_text(address).text);
    return host;
}

HostText host_text(const Host *host, uint16_t port)
{
    HostText result;
    bool bracketed = host->is_address && !address_is_ipv4(&host->address);
    char suffix[8] = "";

    if (port)
        text_format(suffix, sizeof suffix, ":%u", port);
    text_format(result.text, sizeof result.text, "%s%s%s%s", bracketed ? "[" : "", host->text,
                bracketed ? "]" : "", suffix);
    return result;
}

bool name_is_below(const char *name, const char *domain)
{
    size_t length = strlen(name);
    size_t domain_length = strlen(domain);

    return length > domain_length + 1 && name[length - domain_length - 1] == '.' &&
           text_ends_with(name, domain);
}

bool name_sounds_local(const char *name)
{
    static const char *const domains[] = {"corp", "home",  "home.arpa",   "internal", "intranet",
                                          "lan",  "local", "localdomain", "localhost"};

    for (size_t i = 0; i < ARRAY_LEN(domains); i++)
        if (name_is_below(name, domains[i]))
            return true;
    return !strchr(name, '.');
}
