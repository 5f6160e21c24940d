/* Moves bytes one way between two sockets, without reading them.
 *
 * Bytes are spliced through a pipe, which a flow keeps only while the receiver is behind. Pipes
 * count against a limit that all of the user's programs share, so there are few of them; a flow
 * that finds none free copies instead, and holds nothing. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    PIPES_MAX = 16
};

typedef struct {
    int ends[2];
} Pipe;

/* Starts zeroed. */
typedef struct {
    Pipe spare[PIPES_MAX];
    size_t spare_count;
    size_t lent_count;
} Pipes;

typedef enum {
    FLOW_WANTS_READ,
    FLOW_WANTS_WRITE,
    FLOW_PAUSED, /* It needs more allowance. */
    FLOW_ENDED,
    FLOW_FAILED,
} FlowState;

#define FLOW_UNLIMITED UINT64_MAX

typedef struct {
    int from, to;
    uint64_t allowance; /* How many more bytes may be taken from `from`. */
    uint64_t *counter;  /* Of bytes delivered. */
    Pipes *pipes;
    Pipe pipe;
    size_t in_pipe;
} Flow;

/* Moves a bounded amount, so that other connections get their turn. */
FlowState flow_move(Flow *flow);

/* The state after recv or splice gave 0 or -1, and after send or splice gave -1. */
FlowState flow_state_after_read(long result);
FlowState flow_state_after_write(void);

void flow_clear(Flow *flow);
void pipes_clear(Pipes *pipes);
