#include "base/random.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/error.h"
#include "base/exit_code.h"

RandomText random_hex(size_t digits)
{
    RandomText random = {""};

    if (digits > RANDOM_MAX_DIGITS)
        abort();
    /* Up to 256 bytes come whole. Only a filter could refuse them, and nothing is safe without. */
    if (TEMP_FAILURE_RETRY(getrandom(random.text, digits, 0)) != (ssize_t)digits) {
        Error err;

        error_fill_errno(&err, "cannot get random bytes");
        error_print(&err);
        _exit(EXIT_REFUSED);
    }
    for (size_t i = 0; i < digits; i++)
        random.text[i] = "0123456789abcdef"[random.text[i] & 0xf];
    return random;
}
