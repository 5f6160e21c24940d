#include "unit.h"

#include "base/cleanup.h"
#include "policy/secrecy.h"

#define REFERENCE \
    "\xff"        \
    "NAME"        \
    "\xfe"

typedef struct {
    const char *name, *value;
    bool is_secret;
} Case;

static void check(const Case *cases, size_t count, bool (*judge)(const char *, const char *))
{
    for (size_t i = 0; i < count; i++)
        if (judge(cases[i].name, cases[i].value) != cases[i].is_secret)
            fail_msg("misjudged: %s %s", cases[i].name ?: "", cases[i].value);
}

static void values_are_judged_by_name_and_look(void **state)
{
    static const Case cases[] = {
        {"API_KEY", "word", true},
        {"dbPassword", "1234", true},
        {"GITHUB_PAT", "word", true},
        {"CLIENT_SECRET_PROD", "word", true},
        {"SLACK_TOKEN_2", "word", true},
        {"API_KEY_PROD", "word", true},
        {"DB_PASSWORD", "$ecret", true},
        {"AWS_SECRET_ACCESS_KEY", "/word", true},
        {"A", "ghp_aaaaaaaaaaaaaaaaaaaa", true},
        {"A", "x Zk3Lm9Qp2Rs7Tv5Wx8Yb4N y", true},
        {"A", "0123456789abcdef0123456789abcdef", true},
        {"A", "postgresql://me:word@db/app", true},
        {"A", "postgresql://" REFERENCE ":word@db/app", true},
        {"A", "https://example.com/?a=1&api_key=word", true},
        {"A", "Server=db;Password=word;", true},
        {"A", "{\"Authorization\": \"Bearer word\"}", true},
        {"A", "-----BEGIN EC PRIVATE KEY-----", true},
        {"A", "postgresql://me:" REFERENCE "@db/app", false},
        {"A", "https://example.com:8443/a@b?token=" REFERENCE, false},
        {"AUTHORIZATION", "Bearer " REFERENCE, false},
        {"NODE_ENV", "production", false},
        {"MAX_TOKENS", "4096", false},
        {"USE_AUTH", "true", false},
        {"GOOGLE_APPLICATION_CREDENTIALS", "/keys/robot.json", false},
        {"PASSWORD_FILE", "/keys/db", false},
        {"API_KEY", "", false},
        {"COMPAT", "loose", false},
    };

    (void)state;
    check(cases, ARRAY_LEN(cases), secrecy_in_value);
}

static void arguments_are_judged_with_the_one_before(void **state)
{
    static const Case cases[] = {
        {"--api-key", "word", true},
        {NULL, "--token=word", true},
        {"--header", "Authorization: Bearer word", true},
        {NULL, "mysql://root:word@db", true},
        {"--header", "Authorization:${AUTH_HEADER}", false},
        {"--header", "Authorization: Bearer ${TOKEN}", false},
        {"--no-auth", "--port", false},
        {"--key", "/keys/tls.pem", false},
        {"token", "word", false},
        {NULL, "/data/Zk3Lm9Qp2Rs7Tv5Wx8Yb4N", false},
        {NULL, "123e4567-e89b-12d3-a456-426614174000", false},
    };

    (void)state;
    check(cases, ARRAY_LEN(cases), secrecy_in_argument);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_judged_by_name_and_look),
        cmocka_unit_test(arguments_are_judged_with_the_one_before),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
