/* Reading the unencrypted start of a TLS connection. */
#pragma once

#include "net/host.h"

enum {
    TLS_CHANGE_CIPHER_SPEC = 20,
    TLS_ALERT = 21,
    TLS_HANDSHAKE = 22,
    TLS_APPLICATION_DATA = 23,
    TLS_CLIENT_HELLO = 1,
    TLS_HEADER_SIZE = 5,
    TLS_RETRY_SIZE = 43, /* How much of the far side's answer tls_asks_for_retry needs. */
};

typedef enum {
    TLS_HELLO_INCOMPLETE,
    TLS_HELLO_BROKEN,
    TLS_HELLO_WHOLE,
} TlsHelloStatus;

/* Reads a ClientHello from the records at the start of `bytes`. For a whole one, gives the size of
 * its records and its server name, which is empty if it has none. */
TlsHelloStatus tls_hello_parse(const uint8_t *bytes, size_t size, size_t *ret_size, Host *ret_name);

/* Whether the far side's first handshake record asks for a second ClientHello, or is too short
 * to tell. */
bool tls_asks_for_retry(const uint8_t bytes[TLS_RETRY_SIZE]);
