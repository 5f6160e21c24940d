/* The client's requests that the tool guard has passed on, and what each was for. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "mcp/token.h"

typedef enum {
    CALL_OTHER,
    CALL_LIST,
    CALL_TOOL,
} CallKind;

typedef struct {
    CallKind kind;
    uint64_t started_ms;
    char tool[TOKEN_MAX + 1];
} OpenCall;

typedef struct {
    json_t *by_id; /* For each id, its calls, oldest first. */
    size_t count;
} OpenCalls;

void open_calls_init(OpenCalls *calls);
void open_calls_clear(OpenCalls *calls);

/* Ids are spelled as in a Token. Returns false if the table is full. */
bool open_calls_add(OpenCalls *calls, const char *id, const OpenCall *call);

/* Takes the call with this id; failing that, the one that a client would take it for, 1 for "1". */
bool open_calls_take(OpenCalls *calls, const char *id, OpenCall *ret);

bool open_calls_take_any(OpenCalls *calls, OpenCall *ret);
