#include "unit.h"

#include "base/cleanup.h"
#include "policy/quantity.h"

#define MIB (UINT64_C(1) << 20)

typedef int Parser(const char *text, const char *bare_unit, uint64_t *ret, Error *err);

static int cpus(const char *text, const char *bare_unit, uint64_t *ret, Error *err)
{
    (void)bare_unit;
    return cpus_parse(text, ret, err);
}

static void amounts_read_as_people_type_them(void **state)
{
    static const struct {
        Parser *parse;
        const char *text, *bare_unit;
        uint64_t value;
    } cases[] = {
        {size_parse, "512M", NULL, 512 * MIB},
        {size_parse, "512mb", NULL, 512 * MIB},
        {size_parse, " 512 MiB\r", NULL, 512 * MIB},
        {size_parse, "512Mi", NULL, 512 * MIB},
        {size_parse, "1.5G", NULL, 1536 * MIB},
        {size_parse, "010k", NULL, 10240},
        {size_parse, "0", NULL, 0},
        {size_parse, "256", "M", 256 * MIB},
        {size_parse, "1G", "M", 1024 * MIB},
        {rate_parse, "10MB/s", NULL, 10 * MIB},
        {duration_parse, "500ms", NULL, 500},
        {duration_parse, "1.5 minutes", NULL, 90000},
        {duration_parse, "1h 1m30s", NULL, 3690000},
        {duration_parse, "3e4", "ms", 30000},
        {cpus, ".25", NULL, 250},
        {cpus, "500m", NULL, 500},
        {cpus, "1.5e+00", NULL, 1500},
        {cpus, "3.333333333333333e-1", NULL, 333},
        {cpus, "0.0000000001e10", NULL, 1000},
        {cpus, "2.", NULL, 2000},
        {size_parse, "1.7179869184E10", "B", 16384 * MIB},
        {size_parse, "100000000000000000000e-12", "B", 100000000},
        {size_parse, "0e99999999999999999999", "B", 0},
    };
    Error err;

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        uint64_t value = 1;

        if (cases[i].parse(cases[i].text, cases[i].bare_unit, &value, &err) < 0)
            fail_msg("%s", err.message);
        assert_int_equal(value, cases[i].value);
    }
}

static void doubtful_amounts_are_refused(void **state)
{
    static const struct {
        Parser *parse;
        const char *text, *message;
    } cases[] = {
        {size_parse, "512", "512M or 512B"},
        {duration_parse, "30", "30s or 30ms"},
        {size_parse, "-1G", "negative"},
        {size_parse, "", "not a size"},
        {size_parse, "1,5G", "not a size"},
        {size_parse, "1G1M", "not a size"},
        {size_parse, "0x10M", "not a size"},
        {rate_parse, "10Mbps", "not a size"},
        {duration_parse, "1m30", "not a duration"},
        {size_parse, "0.1B", "too small"},
        {size_parse, "16777216T", "too large"},
        {size_parse, "340282366920938463463374607431768211457B", "too large"},
        {duration_parse, "1e99999999999999999999s", "too large"},
        {cpus, "NaN", "not a number of cores"},
    };
    uint64_t value = 0;
    Error err;

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        assert_int_equal(cases[i].parse(cases[i].text, NULL, &value, &err), -1);
        assert_contains(err.message, cases[i].message);
    }
    assert_int_equal(integer_parse("1.5", 1, 9, &value, &err), -1);
    assert_int_equal(integer_parse("18446744073709551617", 1, 9, &value, &err), -1);
}

static void switches_take_the_usual_words(void **state)
{
    static const char *const words[] = {"False", "TRUE", "no", "yes", "0", "1", "off", "On"};
    bool value = false;
    Error err;

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(words); i++) {
        assert_int_equal(bool_parse(words[i], &value, &err), 0);
        assert_int_equal(value, i % 2);
    }
    assert_int_equal(bool_parse("nope", &value, &err), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(amounts_read_as_people_type_them),
        cmocka_unit_test(doubtful_amounts_are_refused),
        cmocka_unit_test(switches_take_the_usual_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
