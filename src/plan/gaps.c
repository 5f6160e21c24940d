#include "plan/gaps.h"

#include "base/text.h"

static const struct {
    const char *id, *text;
    const char *keys; /* What the keys of the options that it voids begin with. */
} GAPS[GAP_COUNT] = {
    [GAP_FILES] = {"files", "all of your files are in reach", "filesystem."},
    [GAP_NETWORK] = {"network", "the host's whole network is in reach", "network."},
    [GAP_PROCESSES] = {"processes", "your other processes can be read and signalled", NULL},
    [GAP_SYSTEM_CALLS] = {"systemCalls", "no system call is filtered", "seccomp."},
    [GAP_PRIVILEGES] = {"privileges", "privileges are kept, and can be gained", "capabilities"},
    [GAP_ORPHANS] = {"orphans", "its processes can outlive mcpcage", NULL},
    [GAP_PATH_SOCKETS] = {"pathSockets", "the host's unix sockets are in reach", NULL},
    [GAP_ABSTRACT_SOCKETS] = {"abstractSockets", "the host's abstract sockets are in reach", NULL},
    [GAP_GRANTED_SOCKETS] = {"grantedSockets", "unix sockets in granted folders are in reach",
                             NULL},
    [GAP_METADATA] = {"metadata", "any file's size and times can be looked up by its name", NULL},
    [GAP_TMP_SIZE] = {"tmpSize", "the size of its temporary folder is not capped",
                      "filesystem.tmpSize"},
    [GAP_HOSTNAME] = {"hostname", "it sees the host's name", "hostname"},
    [GAP_IDENTITY] = {"identity", "it sees its real user and group numbers", NULL},
};

const char *gap_id(Gap gap)
{
    return GAPS[gap].id;
}

const char *gap_text(Gap gap)
{
    return GAPS[gap].text;
}

bool gaps_void_option(const Gaps *gaps, const char *key)
{
    for (Gap gap = 0; gap < GAP_COUNT; gap++)
        if (gaps->has[gap] && GAPS[gap].keys && text_starts_with(key, GAPS[gap].keys))
            return true;
    return false;
}
