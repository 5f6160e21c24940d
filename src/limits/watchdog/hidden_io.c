#include "limits/watchdog/hidden_io.h"

#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "limits/kernel_file.h"
#include "limits/limit.h"

enum {
    FOLLOW_US = 30 * 1000 * 1000,
    FADE_US = 4 * 1000 * 1000,
    MOST_BYTES_PER_CPU_US = 8192
};

static uint64_t charge(uint64_t *unexplained, uint64_t more, uint64_t elapsed_us,
                       uint64_t hidden_us)
{
    double kept = (double)amount_less(FADE_US, elapsed_us) / FADE_US;
    uint64_t pool = (uint64_t)((double)*unexplained * kept) + more;
    uint64_t taken = MIN(pool, hidden_us * MOST_BYTES_PER_CPU_US);

    *unexplained = pool - taken;
    return taken;
}

void hidden_io_add(HiddenIo *state, uint64_t now_us, Spending *spent)
{
    bool was_following = now_us < state->wanted_until_us;
    KernelFile host;

    if (spent->hidden_read_us || spent->hidden_write_us)
        state->wanted_until_us = now_us + FOLLOW_US;
    if (now_us >= state->wanted_until_us || !kernel_file_read(AT_FDCWD, "/proc/vmstat", &host))
        return;

    /* Writes are the pages dirtied, and what reached a disk other than by their writeback. */
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t read = kernel_file_field(&host, "pgpgin ") * 1024;
    uint64_t written = amount_less(kernel_file_field(&host, "nr_dirtied ") * page +
                                       kernel_file_field(&host, "pgpgout ") * 1024,
                                   kernel_file_field(&host, "nr_written ") * page);

    if (was_following) {
        uint64_t elapsed_us = now_us - state->seen_us;

        spent->read +=
            charge(&state->unexplained_read, amount_less(read, state->host_read + spent->read),
                   elapsed_us, spent->hidden_read_us);
        spent->written += charge(&state->unexplained_written,
                                 amount_less(written, state->host_written + spent->written),
                                 elapsed_us, spent->hidden_write_us);
    } else {
        state->unexplained_read = state->unexplained_written = 0;
    }
    state->seen_us = now_us;
    state->host_read = read;
    state->host_written = written;
}
