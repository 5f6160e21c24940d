#include "plan/system.h"

#include "base/cleanup.h"
#include "base/path.h"

static const char *const SYSTEM_FOLDERS[] = {
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store", "/gnu/store",
};

bool system_covers(const char *path)
{
    for (size_t i = 0; i < ARRAY_LEN(SYSTEM_FOLDERS); i++)
        if (path_is_within(path, SYSTEM_FOLDERS[i]))
            return true;
    return false;
}
