/* Who may ask: the bearer token, and the checks of Host and Origin. */
#pragma once

#include "gateway/gateway.h"
#include "gateway/print.h"
#include "gateway/refusal.h"

enum {
    BEARER_MIN = 16,
    BEARER_MAX = 512,
};

typedef struct {
    char text[BEARER_MAX +
              1]; /* Padded with zeros, so that a comparison does not tell its length. */
} Bearer;

typedef struct {
    const GatewaySettings *settings;
    bool is_loopback; /* Of the address that we listen on. */
    Bearer bearer;
} Access;

/* Checks the values of --accept-host and --accept-origin. */
int access_check_settings(const GatewaySettings *settings, Error *err);

/* Takes --token-file, the variable, or else the store's own token, made if there is none.
 * Adds to `remarks` what the user should hear. */
int bearer_load(const GatewaySettings *settings, const char *store, StrList *remarks, Bearer *ret,
                Error *err);

/* Host and Origin. An origin of --accept-origin also gets the headers of CORS. */
bool access_check_source(const Access *access, HttpCall *call, Refusal *refusal);

/* Answers a browser's question before a call across origins, if this is one. */
bool access_answer_preflight(const Access *access, HttpCall *call);

bool access_check_bearer(const Access *access, HttpCall *call, Refusal *refusal);

/* In a time that depends only on `size`. */
bool secrets_equal(const void *a, const void *b, size_t size);

/* `digits` hexadecimal digits from the kernel's generator, at most 64, and a NUL. */
void secret_make(char *buffer, size_t digits);
