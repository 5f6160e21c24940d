/* The gateway parses what clients and servers send. It keeps its port, its pipes and its steward.
 */
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>

#include "base/confine.h"
#include "gateway/state.h"
#include "supervisor/relay_calls.h"

int gateway_shed(const Gateway *gateway, Error *err)
{
    pid_t steward = launcher_pid(gateway->launcher);
    AllowList calls = {0};

    allow_basics(&calls);
    allow_relaying(&calls);
    ALLOW(&calls, CALL(accept4), CALL(shutdown),
          CALL_IF(setsockopt, ARG_IS(1, IPPROTO_TCP), ARG_IS(2, TCP_NODELAY)),
          CALL_IF(setsockopt, ARG_IS(1, SOL_SOCKET), ARG_IS(2, SO_LINGER)));
    /* It can signal a process only by a pidfd, and gets those from the steward alone. */
    ALLOW(&calls, CALL(memfd_create), CALL(ftruncate), CALL_IF(fcntl, ARG_IS(1, F_ADD_SEALS)),
          CALL_IF(fcntl, ARG_IS(1, F_SETFL), ARG_IS(2, O_NONBLOCK)), CALL(wait4),
          CALL_IF(pidfd_send_signal, ARG_IS(3, 0)), CALL_IF(pidfd_open, ARG_IS(0, steward)),
          CALL_IF(kill, ARG_IS(0, steward), ARG_IS(1, SIGKILL)));
    if (confine_to_files(&(Reach){0}, err) == 0 && confine_to_calls(&calls, 0, err) == 0)
        return 0;
    free(calls.items);
    return error_wrap(err, "the gateway cannot confine itself");
}
