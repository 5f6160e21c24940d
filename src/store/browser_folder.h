/* One run's stand-ins for a browser, and their FIFO. plan/oauth.h shows the layout. */
#pragma once

#include "store/store.h"

typedef struct {
    int parent_fd;
    int requests_fd; /* The FIFO. It does not block, and gives links that each end in a NUL. */
    char id[sizeof((OAuthPlan *)0)->id];
} BrowserFolder;

#define BROWSER_FOLDER_NONE ((BrowserFolder){.parent_fd = -1, .requests_fd = -1})

/* Also sweeps the folders of runs that were killed. Remove it whether or not this succeeds. */
int browser_folder_make(const ServerStore *store, const Plan *plan, BrowserFolder *folder,
                        Error *err);
void browser_folder_remove(BrowserFolder *folder);
