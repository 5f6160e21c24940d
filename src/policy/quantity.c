#include "policy/quantity.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/strlist.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define SPACES " \t\r\n"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* Each leaves room for sums and for finer units in 64 bits. */
#define MOST_BYTES (UINT64_C(1) << 52)
#define MOST_MS (UINT64_C(3650) * 86400000)
#define MOST_MILLICPUS (UINT64_C(8192) * 1000)
#define BILLION UINT64_C(1000000000)
#define BILLION_DIGITS 9

typedef unsigned __int128 Wide;

typedef struct {
    const char *names; /* Each between spaces. */
    uint64_t worth;
} Unit;

typedef struct {
    const char *what;
    const char *example;
    const Unit *units;
    uint64_t most;
    bool adds_up;            /* As in 1m30s. */
    const char *readings[2]; /* The units that a bare number may have meant. */
} Measure;

static const Unit size_units[] = {
    {" b byte bytes ", 1},
    {" k kb ki kib ", UINT64_C(1) << 10},
    {" m mb mi mib ", UINT64_C(1) << 20},
    {" g gb gi gib ", UINT64_C(1) << 30},
    {" t tb ti tib ", UINT64_C(1) << 40},
    {NULL, 0},
};
static const Unit time_units[] = {
    {" ms msec millisecond milliseconds ", 1},
    {" s sec secs second seconds ", 1000},
    {" m min mins minute minutes ", 60000},
    {" h hr hrs hour hours ", 3600000},
    {" d day days ", 86400000},
    {NULL, 0},
};
static const Unit cpu_units[] = {{" m ", 1}, {" core cores cpu cpus ", 1000}, {NULL, 0}};

static const Measure sizes = {"a size", "512M or 1.5G", size_units, MOST_BYTES, false, {"M", "B"}};
static const Measure durations = {"a duration", "500ms, 10s or 5m", time_units, MOST_MS,
                                  true,         {"s", "ms"}};
static const Measure cpus = {"a number of cores", "0.5 or 2", cpu_units,
                             MOST_MILLICPUS,      false,      {"", "m"}};

bool word_is(const char *text, const char *word)
{
    size_t length = strlen(word);

    text += strspn(text, SPACES);
    return strncasecmp(text, word, length) == 0 && !text[length + strspn(text + length, SPACES)];
}

int bool_parse(const char *text, bool *ret, Error *err)
{
    static const char *const words[][2] = {
        {"false", "true"}, {"no", "yes"}, {"n", "y"}, {"off", "on"}, {"0", "1"}};

    for (size_t i = 0; i < ARRAY_LEN(words); i++) {
        if (word_is(text, words[i][0]) || word_is(text, words[i][1])) {
            *ret = word_is(text, words[i][1]);
            return 0;
        }
    }
    error_fill(err, EINVAL, "'%.80s' is neither true nor false", text);
    return error_mend(err, "write true or false");
}

/* Programs that write JSON use an exponent for round numbers. Gives the end of it. */
static const char *read_exponent(const char *at, long *ret)
{
    char *end = NULL;

    *ret = 0;
    if ((*at != 'e' && *at != 'E') ||
        !isdigit((unsigned char)at[1 + (at[1] == '+' || at[1] == '-')]))
        return at;
    *ret = strtol(at + 1, &end, 10);
    return end;
}

/* Reads digits with an optional fraction, in billionths. A huge number stays merely too large. */
static bool read_decimal(const char **cursor, Wide *ret)
{
    const char *at = *cursor + (**cursor == '+');
    const char *point = at + strspn(at, DIGITS);
    const char *last = *point == '.' ? point + 1 + strspn(point + 1, DIGITS) : point;
    long exponent = 0;
    const char *end = read_exponent(last, &exponent);
    Wide value = 0;

    if (!isdigit((unsigned char)at[*at == '.']))
        return false;
    /* The exponent says how many digits count. Zeros stand in for those that are not written. */
    for (__int128 left = (__int128)exponent + (point - at) + BILLION_DIGITS;
         left > 0 && (value || at < last) && value / BILLION <= MOST_BYTES; left--) {
        at += at < last && *at == '.';
        value = value * 10 + (at < last ? (unsigned)(*at++ - '0') : 0);
    }
    *cursor = end + strspn(end, SPACES);
    *ret = value;
    return true;
}

int integer_parse(const char *text, uint64_t least, uint64_t most, uint64_t *ret, Error *err)
{
    const char *at = text + strspn(text, SPACES);
    Wide value = 0;

    if (!read_decimal(&at, &value) || *at || value % BILLION || value / BILLION < least ||
        value / BILLION > most)
        return error_set(err, EINVAL, "'%.80s' is not a whole number from %" PRIu64 " to %" PRIu64,
                         text, least, most);
    *ret = (uint64_t)(value / BILLION);
    return 0;
}

static uint64_t unit_worth(const Measure *measure, const char *name, size_t length)
{
    char padded[24];

    if (text_format(padded, sizeof padded, " %.*s ", (int)length, name))
        for (const Unit *unit = measure->units; unit->names; unit++)
            if (strcasestr(unit->names, padded))
                return unit->worth;
    return 0;
}

static int unreadable(const Measure *measure, const char *text, Error *err)
{
    if (text[0] == '-')
        error_fill(err, EINVAL, "'%.80s' is negative", text);
    else
        error_fill(err, EINVAL, "'%.80s' is not %s", text, measure->what);
    return error_mend(err, "write it like %s, or 'unlimited' to lift the limit", measure->example);
}

static int measure_parse(const Measure *measure, const char *text, const char *bare_unit,
                         uint64_t *ret, Error *err)
{
    const char *start = text + strspn(text, SPACES);
    const char *at = start;
    Wide total = 0;

    do {
        bool first = at == start;
        Wide number = 0;

        if ((!first && !measure->adds_up) || !read_decimal(&at, &number))
            return unreadable(measure, start, err);

        size_t length = strspn(at, LETTERS);
        uint64_t worth = unit_worth(measure, at, length);

        if (first && !*at && !bare_unit && number) {
            error_fill(err, EINVAL, "'%.40s' has no unit: it could mean %.40s%s or %.40s%s", start,
                       start, measure->readings[0], start, measure->readings[1]);
            return error_mend(err, "write the one that you mean");
        }
        if (first && !*at)
            worth = bare_unit ? unit_worth(measure, bare_unit, strlen(bare_unit)) : 1;
        if (!worth)
            return unreadable(measure, start, err);
        total += number > (Wide)measure->most * BILLION ? number : number * worth;
        if (total / BILLION > measure->most) {
            error_fill(err, ERANGE, "'%.80s' is too large", start);
            return error_mend(err, "write 'unlimited' to lift the limit");
        }
        at += length + strspn(at + length, SPACES);
    } while (*at);
    if (total && total < BILLION)
        return error_set(err, ERANGE, "'%.80s' is too small", start);
    *ret = (uint64_t)(total / BILLION);
    return 0;
}

int size_parse(const char *text, const char *bare_unit, uint64_t *ret_bytes, Error *err)
{
    return measure_parse(&sizes, text, bare_unit, ret_bytes, err);
}

int rate_parse(const char *text, const char *bare_unit, uint64_t *ret_bytes, Error *err)
{
    const char *slash = strchr(text, '/');
    bool per_second = slash && (word_is(slash + 1, "s") || word_is(slash + 1, "sec"));
    AUTO_FREE char *size = per_second ? xstrndup(text, (size_t)(slash - text)) : xstrdup(text);

    return size_parse(size, bare_unit, ret_bytes, err);
}

int duration_parse(const char *text, const char *bare_unit, uint64_t *ret_ms, Error *err)
{
    return measure_parse(&durations, text, bare_unit, ret_ms, err);
}

int cpus_parse(const char *text, uint64_t *ret_millicpus, Error *err)
{
    return measure_parse(&cpus, text, "cores", ret_millicpus, err);
}

static char *names_of(const Unit *units)
{
    AUTO_STRLIST StrList names = {0};

    for (; units->names; units++)
        strlist_split(&names, units->names, " ");
    return strlist_join(&names, " ");
}

char *size_unit_names(void)
{
    return names_of(size_units);
}

char *duration_unit_names(void)
{
    return names_of(time_units);
}

char *cpus_unit_names(void)
{
    return names_of(cpu_units);
}
