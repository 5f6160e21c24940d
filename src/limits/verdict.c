#include "limits/verdict.h"

#include "base/json.h"
#include "base/text.h"

void limit_raise_text(Limit limit, uint64_t value, uint64_t reached, char *text, size_t size)
{
    uint64_t higher = value ? value : UINT64_C(256) << 20; /* Only swap can be 0. */

    do
        higher = amount_add(higher, higher);
    while (higher <= reached && higher != UNLIMITED);
    text_format(text, size, "to raise it, add %s %s", limit_flag(limit),
                limit_value_text(limit, higher).text);
}

static const char *deed(Limit limit)
{
    switch (limit) {
    case LIMIT_CPUS:
        return "cores, and kept running while it was paused";
    case LIMIT_IO_READ:
        return "of disk reads a second, and kept running while it was paused";
    case LIMIT_IO_WRITE:
        return "of disk writes a second, and kept running while it was paused";
    case LIMIT_PIDS:
        return "processes and threads";
    case LIMIT_SWAP:
        return "of swap";
    default:
        return "of memory";
    }
}

void verdict_make(Verdict *ret, Limit limit, uint64_t value, uint64_t reached, Means means)
{
    *ret = (Verdict){.key = limit_key(limit), .fields = json_new_object()};
    text_format(ret->message, sizeof ret->message, "it reached %s %s (%s is %s)",
                limit_value_text(limit, reached).text, deed(limit), ret->key,
                limit_value_text(limit, value).text);
    limit_raise_text(limit, value, reached, ret->mend, sizeof ret->mend);
    json_put(ret->fields, "limit", json_text(ret->key));
    json_put(ret->fields, "value", limit_value_json(limit, value));
    json_put(ret->fields, "reached", limit_value_json(limit, reached));
    json_put(ret->fields, "flag", json_text(limit_flag(limit)));
    json_put(ret->fields, "enforcedBy", json_text(means_id(means)));
}

void verdict_make_host_oom(Verdict *ret, uint64_t value, uint64_t reached, Means means)
{
    verdict_make(ret, LIMIT_MEMORY, value, reached, means);
    text_format(ret->message, sizeof ret->message,
                "the host or an outer cgroup ran out of memory, and the kernel killed it "
                "at %s (%s is %s)",
                size_text(reached).text, ret->key, size_text(value).text);
    text_copy(ret->mend, sizeof ret->mend, "free some memory, or raise the outer limit");
    json_put(ret->fields, "outerLimit", json_true());
}

void verdict_make_unmeasured(Verdict *ret, Limit limit, uint64_t value, int cause)
{
    verdict_make(ret, limit, value, UNLIMITED, MEANS_WATCHDOG);
    text_format(ret->message, sizeof ret->message,
                "the watchdog cannot hold %s, because it cannot read the server's /proc: %s",
                ret->key, strerror(cause));
    text_copy(ret->mend, sizeof ret->mend, "check that mcpcage has memory and open files to spare");
}

void verdict_clear(Verdict *verdict)
{
    json_decref(verdict->fields);
    *verdict = (Verdict){0};
}
