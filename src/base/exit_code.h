#pragma once

enum {
    EXIT_PROBLEM = 1, /* Every command but `run`. */
    EXIT_USAGE = 2,
    EXIT_TIMEOUT = 124, /* `run`, which otherwise passes on the server's status. */
    EXIT_REFUSED = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNAL_BASE = 128,
};
