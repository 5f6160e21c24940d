/* The descendants of a process, found in a /proc that also shows others. The root must be a
 * subreaper, so that no descendant can leave by losing its parent. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    ino_t inode; /* Of its folder, which tells two owners of one pid apart. 0 if unjudged. */
    bool is_descendant;
} TreeEntry;

/* Every process in /proc, by pid. Those that were there at the last look are not read again. */
typedef struct {
    pid_t root; /* The caller sets this, and zeroes the rest. */
    TreeEntry *items;
    size_t count;
} ProcessTree;

/* Returns false and errno if /proc cannot be listed. */
bool process_tree_refresh(ProcessTree *tree, int proc_fd);
void process_tree_clear(ProcessTree *tree);

typedef struct {
    char state;
    pid_t parent, group;
    long threads;
} Kinship;

bool process_kinship(int proc_fd, pid_t pid, Kinship *ret);
