/* What a record says that a policy should gain. */
#pragma once

#include "learn/record.h"
#include "plan/plan.h"

#define KEY_READ "filesystem.read"
#define KEY_WRITE "filesystem.write"
#define KEY_SOCKETS "filesystem.sockets"
#define KEY_HOSTS "network.allowedHosts"

enum {
    LESSON_MAX_OF_A_KIND = 100
};

typedef struct {
    const char *key;
    char *value;
    const char *doubt; /* Why it needs a yes; NULL if it needs none, or has had one. */
    bool needs_local;  /* It takes network.denyLocal: false as well. */
    bool is_folder;
    bool is_specific; /* A grant of a folder around it would not do. */
} Suggestion;

typedef struct {
    Suggestion *items;
    size_t count;
} Suggestions;

typedef struct {
    const Plan *plan; /* With the policy as it was given. */
    Suggestions suggestions;
    StrList barred;  /* These are lines for the user: what is never proposed, */
    StrList apart;   /* what may not be wanted, */
    StrList unused;  /* and what was given in vain. */
    StrList noise;   /* Paths that runtimes try by themselves. */
    StrList revived; /* Host rules that the mode none had kept from applying. */
    bool needs_full_network;
} Lesson;

void lesson_from_paths(Lesson *lesson, const Record *record);
void lesson_from_hosts(Lesson *lesson, const Record *record);

/* Drops each grant that another one, which is not in doubt, holds. */
void lesson_drop_covered(Lesson *lesson);

/* Adds what is not in doubt to `changes`, as config_edit takes them. */
void lesson_to_changes(Lesson *lesson, json_t *changes);

/* The flag that would do the same. The caller frees it. */
char *suggestion_flag(const Suggestion *suggestion);
void lesson_clear(Lesson *lesson);

#define AUTO_LESSON __attribute__((cleanup(lesson_clear)))
