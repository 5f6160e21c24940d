#include "base/units.h"

#include <inttypes.h>

#include "base/text.h"

UnitText size_text(uint64_t bytes)
{
    static const char units[] = "BKMGTPE";
    UnitText result;
    unsigned step = 0;

    if (bytes == UNLIMITED)
        return (UnitText){"unlimited"};
    if (bytes == 0)
        return (UnitText){"0"};
    while (units[step + 1] && bytes >> (10 * (step + 1)))
        step++;

    uint64_t tenths = (uint64_t)((double)bytes * 10 / (double)(UINT64_C(1) << (10 * step)) + 0.5);

    if (tenths % 10)
        text_format(result.text, sizeof result.text, "%.1f%c", (double)tenths / 10, units[step]);
    else
        text_format(result.text, sizeof result.text, "%" PRIu64 "%c", tenths / 10, units[step]);
    return result;
}

UnitText duration_text(uint64_t ms)
{
    static const struct {
        uint64_t ms;
        const char *name;
    } units[] = {{3600000, "h"}, {60000, "m"}, {1000, "s"}, {1, "ms"}};
    UnitText result;
    size_t unit = 0;

    if (ms == UNLIMITED)
        return (UnitText){"unlimited"};
    while (units[unit].ms > 1 && (ms == 0 || ms % units[unit].ms))
        unit++;
    if (units[unit].ms == 1 && ms > 1000)
        text_format(result.text, sizeof result.text, "%.10gs", (double)ms / 1000);
    else
        text_format(result.text, sizeof result.text, "%" PRIu64 "%s", ms / units[unit].ms,
                    units[unit].name);
    return result;
}
