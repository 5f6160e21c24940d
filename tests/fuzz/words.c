/* Short texts: quantities, host rules, addresses, runner lines, env files, paths and UTF-8. */
#include "base/json.h"
#include "base/path.h"
#include "clients/endpoint.h"
#include "clients/subject.h"
#include "fuzz.h"
#include "net/link.h"
#include "net/proxy.h"
#include "net/rules.h"
#include "policy/load.h"
#include "policy/name.h"
#include "policy/quantity.h"
#include "policy/secrecy.h"
#include "policy/spec.h"

/* Numbers are kept in billionths of their unit, and results are whole. */
static bool is_close(uint64_t ours, long double number, long double unit)
{
    long double difference = number * unit - (long double)ours;
    long double slack = unit / 1e9L + 0.01L;

    return difference > -slack && difference < 1 + slack;
}

/* A number means what it means to the C library, and what we print reads back. */
static void check_quantity(Span input)
{
    AUTO_FREE char *text = input_text(input);
    char *end = NULL;
    long double number = strtold(text, &end);
    bool is_bare = end > text && !*end;
    uint64_t value = 0;
    uint64_t again = 0;
    bool flag = false;
    Error err;

    if (integer_parse(text, 1, UINT32_MAX, &value, &err) == 0)
        require(value >= 1 && value <= UINT32_MAX && is_close(value, number, 1));
    if (cpus_parse(text, &value, &err) == 0)
        require(!is_bare || is_close(value, number, 1000));
    if (rate_parse(text, "k", &value, &err) == 0)
        require(!is_bare || is_close(value, number, 1024));
    if (size_parse(text, NULL, &value, &err) == 0) {
        require(size_parse(size_text(value).text, NULL, &again, &err) == 0 || value >> 49);
        require(value >> 49 || (again <= value + value / 16 && value <= again + value / 16));
    }
    if (duration_parse(text, "s", &value, &err) == 0) {
        require(!is_bare || is_close(value, number, 1000));
        require(duration_parse(duration_text(value).text, NULL, &again, &err) == 0);
        require(again == value || value >= UINT64_C(10000000000));
    }
    if (bool_parse(text, &flag, &err) == 0)
        require(!is_bare || flag == (number != 0));
}

/* The host that a rule names is one that the broker can read, and the rule then covers it. */
static void check_rule_matches(HostRule *rule)
{
    const NetworkPolicy policy = {.mode = NETWORK_PARTIAL, .denied_hosts = {rule, 1}};
    Host host = host_from_address(&rule->address);

    if (rule->kind == HOST_RULE_NAME)
        require(host_parse(rule->name, strlen(rule->name), &host) && !host.is_address);
    if (rule->kind == HOST_RULE_SUBDOMAINS) {
        AUTO_FREE char *below = xasprintf("a.%s", rule->name);
        AUTO_FREE char *alike = xasprintf("a%s", rule->name);

        if (host_parse(alike, strlen(alike), &host))
            require(!rules_find_denial(&policy, &host, rule->port));
        if (strlen(below) >= HOST_NAME_SIZE)
            return;
        require(host_parse(below, strlen(below), &host));
    }
    require(rules_find_denial(&policy, &host, rule->port ?: 1) == rule);
}

static void check_host_rule(Span input)
{
    AUTO_FREE char *text = input_text(input);
    __attribute__((cleanup(host_rule_clear))) HostRule rule = {0};
    __attribute__((cleanup(host_rule_clear))) HostRule again = {0};
    Error err;

    if (host_rule_parse(text, &rule, &err) < 0)
        return;
    require(host_rule_parse(rule.text, &again, &err) == 0 && text_equal(again.text, rule.text));
    require(again.kind == rule.kind && again.port == rule.port);
    require(again.prefix_bits == rule.prefix_bits && address_equal(&again.address, &rule.address));
    check_rule_matches(&rule);
}

static void check_link(const char *text)
{
    WebLink link;
    WebLink again;
    Error err;

    if (link_parse(text, &link, &err) < 0)
        return;

    AUTO_FREE char *origin = link_origin(&link);

    require(link_parse(origin, &again, &err) == 0 && again.is_https == link.is_https);
    require(text_equal(again.host.text, link.host.text) && again.port == link.port);
    require(link_judge(&(NetworkPolicy){.mode = NETWORK_NONE}, &link) != LINK_MAY_OPEN);
}

/* Credentials make one header line, whatever they hold. */
static void check_proxy(const char *text)
{
    __attribute__((cleanup(proxies_clear))) Proxies proxies = {0};
    Error err;

    if (proxy_parse(text, &proxies.http, &err) < 0)
        return;

    const char *line = proxies.http.credentials;

    require(!*line || text_equal(line + strcspn(line, "\r\n"), "\r\n"));
    require(proxies_apply(&proxies, &proxies.http.host, 1));
    strlist_add(&proxies.exempt, host_text(&proxies.http.host, 0).text);
    require(!proxies_apply(&proxies, &proxies.http.host, 1));
}

static void check_address(Span input)
{
    AUTO_FREE char *text = input_text(input);
    AUTO_FREE char *bare = without_credentials(text);
    AUTO_FREE char *barer = without_credentials(bare);
    AUTO_STRLIST StrList endpoints = {0};
    Host host;
    Host again;
    uint16_t port = 0;
    uint16_t port_again = 0;

    require(text_equal(bare, barer));
    require(endpoints_read(text, &endpoints) == (endpoints.count > 0));
    for (size_t i = 0; i < endpoints.count; i++)
        require(!strpbrk(endpoints.items[i], "@*, "));
    if (host_parse_authority(input.text, input.length, &host, &port)) {
        HostText spelled = host_text(&host, port);

        require(host_parse_authority(spelled.text, strlen(spelled.text), &again, &port_again));
        require(text_equal(again.text, host.text) && port_again == port);
    }
    /* As an entry of NO_PROXY. */
    host = host_from_address(&LOOPBACK_V4);
    require(!proxies_apply(&(Proxies){.exempt = {(char *[]){text, NULL}, 1}}, &host, 1));
    (void)secrecy_in_argument("--key", text);
    check_link(text);
    check_proxy(text);
}

/* Nothing that goes to an installer as a package can pass for an option, or hold credentials. */
static void check_runner_line(Span input)
{
    AUTO_STRLIST StrList words = {0};

    input_words(input, &words);
    if (words.count == 0)
        return;

    const char *command = words.items[0];
    const StrList args = {words.items + 1, words.count - 1};
    AUTO_RUNNER Runner runner = runner_parse(command, &args);
    AUTO_SUBJECT Subject subject = subject_read(&words);
    AUTO_FREE char *name = server_name_for_command(command, &args, "/");

    require(server_name_is_valid(name) && subject.args.count <= args.count);
    require(runner_is_understood(&runner) == (runner.specs.count > 0));
    require(!runner.bin || !strchr(runner.bin, '/'));
    for (size_t i = 0; i < runner.options.count; i++)
        require(text_starts_with(runner.options.items[i], "--"));
    for (size_t i = 0; i < runner.specs.count; i++) {
        const PackageSpec *spec = &runner.specs.items[i];

        require(spec->text[0] && spec->text[0] != '-');
        require(!spec->name || !path_has_dot_dot(spec->name));
        require(spec->kind != SPEC_PATH || spec->path);
        require(spec->kind != SPEC_REGISTRY || spec->name);
    }
}

static void add_quoted(StrList *pieces, const EnvRule *rule)
{
    strlist_addf(pieces, "%s=\"", rule->name);
    for (const char *at = rule->value; *at; at++)
        strlist_addf(pieces, "%s%c", strchr("\"\\\r", *at) ? "\\" : "", *at == '\r' ? 'r' : *at);
    strlist_add(pieces, "\"\n");
}

/* The variables, written out again, read the same; and no error shows a value. */
static void check_env_file(Span input)
{
    __attribute__((cleanup(env_rules_clear))) EnvRules rules = {0};
    __attribute__((cleanup(env_rules_clear))) EnvRules again = {0};
    AUTO_STRLIST StrList pieces = {0};
    Error err;

    if (env_file_parse(input.text, input.length, "file", &rules, &err) < 0) {
        require(!strstr(err.message, "SECRET") && !strstr(err.mend, "SECRET"));
        return;
    }
    for (size_t i = 0; i < rules.count; i++)
        add_quoted(&pieces, &rules.items[i]);

    AUTO_FREE char *text = strlist_join(&pieces, "");

    require(env_file_parse(text, strlen(text), "file", &again, &err) == 0);
    require(again.count == rules.count);
    for (size_t i = 0; i < rules.count; i++)
        require(text_equal(again.items[i].name, rules.items[i].name) &&
                text_equal(again.items[i].value, rules.items[i].value));
}

static void check_text(Span input)
{
    AUTO_FREE char *text = input_text(input);
    AUTO_FREE char *printable = text_printable(text);
    AUTO_FREE char *revealed = text_revealed(text);
    AUTO_FREE char *tidy = path_absolute("/", text);
    AUTO_FREE char *tidier = path_tidy(tidy);
    AUTO_FREE char *parent = path_parent(tidy);
    AUTO_JSON json_t *as_utf8 = json_stringn(input.text, input.length);
    AUTO_JSON json_t *safe = json_string(printable);
    size_t at = 0;
    uint32_t point = 0;

    for (size_t length = 1; at < input.length && length > 0; at += length)
        length = text_character(input.text + at, input.length - at, &point);
    require((at == input.length) == (as_utf8 != NULL));
    require(safe && !strpbrk(printable, "\a\b\r\n\033\177") && !strstr(printable, "\xc2\x9b"));
    require(!strstr(revealed, "\u200b") && !strchr(revealed, '\033'));
    require(text_equal(tidy, tidier) && !strstr(tidy, "//") && !strstr(tidy, "/./"));
    require(path_is_within(tidy, parent));
}

const FuzzPart fuzz_parts[] = {
    {'q', check_quantity},
    {'h', check_host_rule},
    {'a', check_address},
    {'r', check_runner_line},
    {'e', check_env_file},
    {'t', check_text},
    {0},
};
