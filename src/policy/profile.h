/* Profiles: named sets of options, with what `wrap` needs to pick one and fit it to a command. */
#pragma once

#include "base/strlist.h"
#include "policy/level.h"
#include "policy/problems.h"

#define PROFILE_DEFAULT "default"

typedef enum {
    ARGUMENT_READ,
    ARGUMENT_WRITE,
    ARGUMENT_READ_FOLDER, /* The folder that the path is in. */
    ARGUMENT_WRITE_FOLDER,
    ARGUMENT_HOST, /* The host and port of a URL. */
} ArgumentGrant;

/* In the order of ArgumentGrant. */
#define ARGUMENT_GRANT_NAMES "read write read-folder write-folder host"
#define ARGUMENT_OPERANDS "operands"

/* How some of a server's arguments or variables become grants. */
typedef struct {
    StrList from; /* Options, which begin with '-', variables' names, or ARGUMENT_OPERANDS. */
    ArgumentGrant grant;
    char *fallback; /* The value that the server uses where none is given, or NULL. */
} ArgumentRule;

typedef struct {
    ArgumentRule *items;
    size_t count;
} ArgumentRules;

typedef struct Profile {
    char *name;
    char *file;   /* NULL for one that is built in. */
    char *folder; /* Where its relative paths start. */
    char *text;
    char *description; /* This and the next three may be NULL. */
    char *tested;      /* With which real server. */
    char *note;
    char *extends;
    StrList packages;
    ArgumentRules arguments;
    Level level; /* Without the paths and the variables that this machine does not have. */
    struct Profile *parent;
} Profile;

typedef struct {
    Profile **items;
    size_t count;
} Profiles;

/* The keys of a server that a profile cannot set. Ended by NULL. */
extern const char *const PROFILE_FOREIGN_KEYS[];

/* The name as files spell it: case and spaces around it do not matter. The caller frees it. */
int profile_name_read(const char *text, char **ret, Error *err);

/* Reads the user's profile of that name, or else the built-in one, and those that it extends. */
int profile_load(const char *name, const char *config_folder, const char *home, Profile **ret,
                 Error *err);

/* The same for another machine: ${VAR} stays a reference, and a built-in profile grants no paths.
 */
int profile_load_portable(const char *name, const char *config_folder, const char *home,
                          Profile **ret, Error *err);
void profile_free(Profile *profile);

/* Every profile that can be read, the user's first. What is wrong with the rest is in `problems`.
 */
void profiles_load(const char *config_folder, const char *home, Profiles *profiles,
                   Problems *problems);
void profiles_clear(Profiles *profiles);

/* The first profile that is for this package or program, or NULL. */
const Profile *profiles_find(const Profiles *profiles, const char *package);

/* Fills a profile from its `text`. `label` names it in errors. */
int profile_parse(Profile *profile, const char *label, const char *home, Error *err);
