/* STORE/servers/NAME/tools.json: the tool definitions that the user trusts, and those that wait for
 * approval. Several runs and `tools approve` share it. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/json.h"
#include "base/steward.h"

#define TOOL_PINS_FILE "tools.json"

/* Both objects map a tool's name to its definition as JSON text. Trees of a hostile server's
 * definitions would be many times larger. */
typedef struct {
    int server_fd; /* Borrowed. */
    Steward *steward;
    json_t *pinned, *pending;
    bool is_sealed; /* The first use is over, so a tool that is not pinned is new. */
    time_t began;   /* When the first use pinned its first tool; 0 before that. */
    struct stat seen;
} ToolPins;

/* A server without the file has no pins. A file that cannot be read is an error. */
int tool_pins_open(int server_fd, ToolPins *pins, Error *err);
void tool_pins_close(ToolPins *pins);

/* Leaves opening, locking and replacing the file to the steward. */
void tool_pins_enlist(ToolPins *pins, Steward *steward);

/* Reads the file again, if it has been replaced. */
int tool_pins_refresh(ToolPins *pins, Error *err);

/* For a change: keeps other writers out until `ret_lock` is closed, and refreshes. */
int tool_pins_lock(ToolPins *pins, int *ret_lock, Error *err);

/* On failure, the next refresh goes back to what the file holds. */
int tool_pins_save(ToolPins *pins, Error *err);

/* NULL for a text that is too long, or that has a duplicate key. */
json_t *tool_definition_parse(const char *text, size_t size);

/* Whether two stored definitions mean the same, whatever their order of keys. Either may be NULL.
 */
bool tool_definitions_agree(const json_t *one, const json_t *other);
