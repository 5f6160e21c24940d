/* One spelling for each JSON string or number, so that ids and keys compare with strcmp. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    TOKEN_MAX = 1024,              /* Bytes in a token's one spelling. */
    TOKEN_RAW_MAX = 6 * TOKEN_MAX, /* The same token with every byte written as \u00XX. */
};

/* Valid JSON, with its quotes if it is a string; empty for none. */
typedef struct {
    char text[TOKEN_MAX + 1];
} Token;

typedef enum {
    TOKEN_OK,
    TOKEN_TOO_LONG,
    TOKEN_INVALID,
} TokenResult;

/* `raw` is what stood between the quotes. Only what JSON requires stays escaped.
 * On failure the token is empty. */
TokenResult token_from_string(Token *token, const char *raw, size_t length);

/* `raw` is a valid JSON number. 1.0 and 1e0 become 1, as they do in JavaScript. */
TokenResult token_from_number(Token *token, const char *raw, size_t length);

/* "1" for 1, and 1 for "1". Returns false if that does not fit. */
bool token_of_other_type(Token *token, const char *spelled);
