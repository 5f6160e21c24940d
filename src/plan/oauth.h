/* What requiresOAuth adds to a plan. In the server's folder in the store:
 *
 *   oauth                  its tokens
 *   browser/ID/bin         stand-ins for xdg-open and the like, for one run
 *   browser/ID/requests    the FIFO on which they pass a link to the supervisor
 *
 * A FIFO needs no socket, namespace or program of ours inside, so it suits every back end. */
#pragma once

#define OAUTH_ORIGIN "requiresOAuth" /* Of the variables that it sets. */
#define OAUTH_FOLDER "oauth"
#define BROWSER_FOLDER "browser"
#define BROWSER_BIN "bin"
#define BROWSER_FIFO "requests"
#define BROWSER_PROGRAM "mcpcage-open"

typedef struct {
    const char *variable; /* Points the tool at `folder`. */
    const char *folder;   /* In the token folder. */
    const char *usual;    /* Where the tool would keep them, below the home folder. */
} TokenTool;

/* Ended by a NULL variable. */
extern const TokenTool TOKEN_TOOLS[];

typedef struct {
    char id[17];  /* Empty without requiresOAuth. */
    char *opener; /* The desktop's xdg-open, or NULL where links are only shown. */
    char *opener_search_path;
} OAuthPlan;
