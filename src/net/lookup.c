#include "net/lookup.h"

#include <netdb.h>
#include <resolv.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "net/dns_message.h"

static Answer look_up_addresses(const char *name)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    int failure = getaddrinfo(name, NULL, &hints, &found);
    Answer answer = {.status = LOOKUP_FOUND};

    if (failure == EAI_NONAME)
        return (Answer){.status = LOOKUP_NO_SUCH_NAME};
    if (failure)
        return (Answer){.status = failure == EAI_NODATA ? LOOKUP_FOUND : LOOKUP_FAILED};
    for (const struct addrinfo *item = found; item; item = item->ai_next) {
        Endpoint endpoint = endpoint_from_socket(item->ai_addr);

        addresses_add(&answer.addresses, &endpoint.address);
    }
    freeaddrinfo(found);
    return answer;
}

static Answer look_up_records(const char *name, uint16_t type)
{
    AUTO_FREE uint8_t *reply = xcalloc(DNS_REPLY_MAX, 1);
    int size = res_query(name, ns_c_in, type, reply, DNS_REPLY_MAX);

    if (size >= 0 && size <= DNS_REPLY_MAX)
        return (Answer){.status = LOOKUP_FOUND, .reply_size = size, .reply = TAKE_PTR(reply)};
    if (size < 0 && h_errno == HOST_NOT_FOUND)
        return (Answer){.status = LOOKUP_NO_SUCH_NAME};
    return (Answer){.status = size < 0 && h_errno == NO_DATA ? LOOKUP_FOUND : LOOKUP_FAILED};
}

Answer lookup_run(const Question *question)
{
    Answer answer;

    /* `_res` belongs to this thread. It is set up for each look-up, which follows a laptop from one
     * network to the next, and pinned, or glibc could load it again and undo the change. */
    if (res_ninit(&_res) < 0)
        return (Answer){.status = LOOKUP_FAILED};
    _res.options |= RES_NORELOAD;
    if (!question->may_search)
        _res.options &= ~(unsigned long)(RES_DNSRCH | RES_DEFNAMES);
    if (question->type == LOOKUP_ADDRESSES)
        answer = look_up_addresses(question->name.text);
    else
        answer = look_up_records(question->name.text, question->type);
    res_nclose(&_res);
    return answer;
}
