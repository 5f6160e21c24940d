#include "net/flow.h"

#include <fcntl.h>
#include <stdbool.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "net/events.h"

enum {
    PIPE_SIZE = 256 * 1024,
    COPY_SIZE = 64 * 1024,
    ROUNDS_MAX = 8,
};

static void close_pipe(Pipe *pipe)
{
    close_fd(&pipe->ends[0]);
    close_fd(&pipe->ends[1]);
}

static bool borrow_pipe(Pipes *pipes, Pipe *ret)
{
    if (pipes->spare_count > 0) {
        *ret = pipes->spare[--pipes->spare_count];
    } else {
        if (pipes->lent_count == PIPES_MAX || pipe2(ret->ends, O_NONBLOCK | O_CLOEXEC) < 0)
            return false;
        (void)fcntl(ret->ends[0], F_SETPIPE_SZ, PIPE_SIZE); /* A smaller pipe is only slower. */
    }
    pipes->lent_count++;
    return true;
}

static void return_pipe(Pipes *pipes, const Pipe *pipe)
{
    pipes->lent_count--;
    pipes->spare[pipes->spare_count++] = *pipe;
}

FlowState flow_state_after_read(long result)
{
    if (result == 0)
        return FLOW_ENDED;
    return would_block() ? FLOW_WANTS_READ : FLOW_FAILED;
}

FlowState flow_state_after_write(void)
{
    return would_block() ? FLOW_WANTS_WRITE : FLOW_FAILED;
}

static size_t allowed(const Flow *flow, size_t size)
{
    return flow->allowance < size ? (size_t)flow->allowance : size;
}

static void spend(Flow *flow, size_t size)
{
    if (flow->allowance != FLOW_UNLIMITED)
        flow->allowance -= size;
}

/* Takes from the sender only what the receiver has accepted. */
static FlowState copy(Flow *flow)
{
    char bytes[COPY_SIZE];
    ssize_t got = recv(flow->from, bytes, allowed(flow, sizeof bytes), MSG_PEEK);
    ssize_t sent;

    if (got <= 0)
        return flow_state_after_read(got);
    sent = send(flow->to, bytes, (size_t)got, MSG_NOSIGNAL);
    if (sent < 0)
        return flow_state_after_write();
    if (recv(flow->from, bytes, (size_t)sent, MSG_TRUNC) != sent)
        return FLOW_FAILED;
    spend(flow, (size_t)sent);
    *flow->counter += (uint64_t)sent;
    if (sent < got)
        return FLOW_WANTS_WRITE;
    return flow->allowance > 0 ? FLOW_WANTS_READ : FLOW_PAUSED;
}

static bool empty_pipe(Flow *flow)
{
    while (flow->in_pipe > 0) {
        ssize_t sent =
            splice(flow->pipe.ends[0], NULL, flow->to, NULL, flow->in_pipe, SPLICE_F_NONBLOCK);

        if (sent <= 0)
            return false;
        *flow->counter += (uint64_t)sent;
        flow->in_pipe -= (size_t)sent;
        if (flow->in_pipe == 0)
            return_pipe(flow->pipes, &flow->pipe);
    }
    return true;
}

FlowState flow_move(Flow *flow)
{
    for (int round = 0;; round++) {
        ssize_t got;

        if (!empty_pipe(flow))
            return flow_state_after_write();
        if (flow->allowance == 0)
            return FLOW_PAUSED;
        if (round == ROUNDS_MAX)
            return FLOW_WANTS_READ;
        if (!borrow_pipe(flow->pipes, &flow->pipe))
            return copy(flow);
        got = splice(flow->from, NULL, flow->pipe.ends[1], NULL, allowed(flow, PIPE_SIZE),
                     SPLICE_F_NONBLOCK);
        if (got <= 0) {
            return_pipe(flow->pipes, &flow->pipe);
            /* Splice stops at a byte of urgent data, for ever; a plain read steps over it. */
            return got == 0 || (round == 0 && would_block()) ? copy(flow)
                                                             : flow_state_after_read(got);
        }
        flow->in_pipe = (size_t)got;
        spend(flow, flow->in_pipe);
    }
}

void flow_clear(Flow *flow)
{
    if (flow->in_pipe == 0)
        return;
    close_pipe(&flow->pipe);
    flow->pipes->lent_count--;
    flow->in_pipe = 0;
}

void pipes_clear(Pipes *pipes)
{
    while (pipes->spare_count > 0)
        close_pipe(&pipes->spare[--pipes->spare_count]);
}
