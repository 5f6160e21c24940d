/* One blocking look-up, made as any program of the host would make it. Safe in any thread. */
#pragma once

#include "net/host.h"

enum {
    LOOKUP_ADDRESSES = 0 /* In place of a record type: both families, through NSS. */
};

typedef struct {
    Host name;
    uint16_t type;
    bool may_search; /* Whether the host's search domains may be tried after the name. */
} Question;

typedef enum {
    LOOKUP_FOUND, /* The name exists. It need not have a record of the type. */
    LOOKUP_NO_SUCH_NAME,
    LOOKUP_FAILED,
} LookupStatus;

typedef struct {
    LookupStatus status;
    Addresses addresses; /* Best first. */
    uint8_t *reply;      /* For a record type: a DNS message, or NULL. The caller frees it. */
    size_t reply_size;
} Answer;

Answer lookup_run(const Question *question);
