/* What a config file says of one server, as bytes, for a run in another process. That run then does
 * not depend on what the file has become, and never holds another server's entry. */
#pragma once

#include "policy/config.h"

typedef struct {
    char *bytes;
    size_t size;
} Snapshot;

/* Only this same program can read it. */
Snapshot snapshot_make(const Config *config, const ServerEntry *server);

/* Whether the two say the same, wherever in the file they say it. */
bool snapshot_means_the_same(const Snapshot *a, const Snapshot *b);
void snapshot_clear(Snapshot *snapshot);

/* From now on this process takes `snapshot`, which it borrows, for its config file. NULL undoes it.
 */
void snapshot_adopt(const Snapshot *snapshot);

/* Returns false if none is adopted. */
bool snapshot_read_adopted(Config *config);
