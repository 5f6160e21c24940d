/* One client's file: read whole, and written back with a backup. */
#pragma once

#include "base/user_file.h"
#include "clients/rewrite.h"

typedef struct {
    const Location *location;
    UserFile file;
    Tree tree;
    Entries entries;
    Splices splices; /* The changes to make. */
} ClientFile;

/* Clear it whatever the result. */
int client_file_read(const Location *location, bool trusts_projects, ClientFile *file, Error *err);

/* Copies the old content below `store`/backups, and makes the changes. The caller frees the path.
 */
int client_file_write(ClientFile *file, const char *store, char **ret_backup, Error *err);
void client_file_clear(ClientFile *file);
