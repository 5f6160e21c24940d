#include "policy/secrecy.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "policy/quantity.h"
#include "policy/reference.h"

#define DIGITS "0123456789"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define NAME_LETTERS DIGITS UPPER LOWER "_-."

enum {
    PREFIXED_MIN = 16,
    RANDOM_MIN = 20,
    HEX_MIN = 32,
};

static const char *const SECRET_ENDINGS[] = {
    "auth", "authorization", "bearer",  "cookie", "credential", "credentials", "dsn",
    "key",  "keys",          "pass",    "passwd", "passphrase", "password",    "_pat",
    "_pwd", "secret",        "secrets", "sig",    "token",      NULL,
};

static const char *const TOKEN_PREFIXES[] = {
    "AIza", "AKIA",        "ASIA",     "eyJ",   "gho_",  "ghp_", "ghs_",
    "ghu_", "github_pat_", "glpat-",   "hf_",   "npm_",  "ntn_", "pypi-",
    "sk-",  "sk_live_",    "sk_test_", "xoxb-", "xoxp-", NULL,
};

static bool name_suggests_secret(const char *name, size_t length)
{
    /* As in TOKEN_2. */
    while (length && strchr(DIGITS "_", name[length - 1]))
        length--;

    AUTO_FREE char *whole = xstrndup(name, length);

    for (const char *const *ending = SECRET_ENDINGS; *ending; ending++)
        if (length >= strlen(*ending) && strcasecmp(whole + length - strlen(*ending), *ending) == 0)
            return true;
    return strcasestr(whole, "secret_") || strcasestr(whole, "password_") ||
           strcasestr(whole, "api_key_");
}

/* A key in Base64 can start with a slash. */
static bool looks_encoded(const char *text)
{
    return strlen(text) >= RANDOM_MIN && !text[strspn(text, DIGITS UPPER LOWER "+/=")] &&
           strpbrk(text, DIGITS) && strpbrk(text, UPPER);
}

/* A switch, a path or a reference gives nothing away, whatever it is called. */
static bool is_harmless(const char *value)
{
    static const char scheme[] = "Bearer ";
    bool on = false;
    Error ignored;

    if (strncasecmp(value, scheme, strlen(scheme)) == 0)
        value += strlen(scheme);
    return !*value || value[0] == REFERENCE_START || text_starts_with(value, "${") ||
           (value[0] == '/' && strchr(value + 1, '/') && !looks_encoded(value)) ||
           bool_parse(value, &on, &ignored) == 0;
}

static bool word_is_random(const char *word)
{
    size_t length = strlen(word);

    if (length >= HEX_MIN && !word[strspn(word, DIGITS "abcdef")])
        return true;
    return length >= RANDOM_MIN && strpbrk(word, DIGITS) && strpbrk(word, UPPER) &&
           strpbrk(word, LOWER);
}

static bool word_is_token(const char *word)
{
    for (const char *const *prefix = TOKEN_PREFIXES; *prefix; prefix++)
        if (text_starts_with(word, *prefix) && strlen(word) >= PREFIXED_MIN)
            return true;
    return false;
}

static bool has_word(const char *text, const char *letters, bool (*matches)(const char *word))
{
    for (const char *at = text; *at;) {
        size_t length = strspn(at, letters);
        AUTO_FREE char *word = xstrndup(at, length);

        if (matches(word))
            return true;
        at += length ?: 1;
    }
    return false;
}

static bool has_password_in_address(const char *text)
{
    for (const char *at = text; (at = strstr(at, "://"));) {
        at += strlen("://");

        size_t length = strcspn(at, "/ \t\r\n");
        const char *sign = memrchr(at, '@', length);
        const char *colon = sign ? memchr(at, ':', (size_t)(sign - at)) : NULL;

        if (colon && colon + 1 < sign && colon[1] != REFERENCE_START &&
            !text_starts_with(colon + 1, "${"))
            return true;
    }
    return false;
}

/* As in ?api_key=1, Password=1; "token": "1" and Authorization: 1. */
static bool has_named_secret(const char *text)
{
    for (const char *at = text; *at;) {
        size_t length = strspn(at, NAME_LETTERS);
        const char *sign = at + length + strspn(at + length, "\"'");

        if (*sign && strchr("=:", *sign) && name_suggests_secret(at, length) &&
            !is_harmless(sign + 1 + strspn(sign + 1, " \"'")))
            return true;
        at += length ?: 1;
    }
    return false;
}

bool secrecy_in_text(const char *text)
{
    return strstr(text, "PRIVATE KEY-----") || has_password_in_address(text) ||
           has_named_secret(text) || has_word(text, NAME_LETTERS, word_is_token) ||
           (text[0] != '/' && has_word(text, DIGITS UPPER LOWER, word_is_random));
}

bool secrecy_in_value(const char *name, const char *value)
{
    return secrecy_in_text(value) || (name_suggests_secret(name, strlen(name)) &&
                                      !reference_is_in(value) && !is_harmless(value));
}

bool secrecy_in_argument(const char *previous, const char *argument)
{
    bool is_value = previous && previous[0] == '-' && !strchr(previous, '=') && argument[0] != '-';

    return is_value ? secrecy_in_value(previous, argument) : secrecy_in_text(argument);
}
