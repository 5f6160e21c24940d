/* A draft is a file that is written beside another, and then renamed to take its place. */
#pragma once

#define DRAFT_PREFIX ".mcpcage-draft-"

/* Removes the drafts that killed processes have left in `folder`, and gives a descriptor that keeps
 * others from doing so while it is open. Gives -1 where it cannot, which need not stop a write. */
int drafts_guard(int dir_fd, const char *folder);
