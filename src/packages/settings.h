/* The user's registry settings: whole for the download, and without credentials for a build. */
#pragma once

#include "packages/request.h"

/* Where a setting comes from, if not from a file. */
#define FROM_USER "your variables"
#define FROM_SERVER "its policy"

/* Each is NULL where there is no such file. */
typedef struct {
    char *of_system, *of_user, *named;
} UvTexts;

typedef struct {
    StrList env;   /* NAME=VALUE for the download. A later one replaces an earlier. */
    StrList files; /* That it reads. */

    StrList public_env;   /* For a build from source. */
    StrList public_files; /* Certificates and local indexes. */
    StrList public_npmrc; /* Its lines, of which a later one counts. */
    char *public_pnpm_yaml;
    UvTexts public_uv_toml;
    StrList addresses;        /* Of the registries, without credentials. */
    StrList registry_origins; /* What names one: a file's path, FROM_USER or FROM_SERVER. */

    StrList secrets;
    StrList exposed_files; /* They hold credentials, in the system folders that any sandbox sees. */
    StrList own;           /* What the server's policy sets, without credentials. */
    StrList obstacles;     /* Why an install could not follow them. */
    StrList faults;        /* Why the runner could not either. */
    StrList files_with_logins; /* Lists that a build would need, and must not see. */
    bool has_pnpm_hooks;
    bool must_build; /* They make uv build a source even where it is told not to. */
    bool ignores_scripts;
    bool is_offline; /* By a variable. */
} Settings;

void settings_gather(const Request *request, Settings *ret);
void settings_clear(Settings *settings);

/* Adds the server's own variables that choose packages, as NAME=VALUE without credentials. */
void settings_list_choices(const Request *request, StrList *choices);

/* The name of a setting in an env file that a server could write, or NULL. */
const char *settings_find_doubtful(const Request *request);

/* The value of one of npm's public settings, or "". */
const char *npm_setting(const Settings *settings, const char *key);
bool npm_setting_is_on(const Settings *settings, const char *key);
void npm_setting_list(const Settings *settings, const char *key, StrList *items);

/* What follows is shared with the readers of each tool's files. */
typedef struct {
    const Request *request;
    Settings *settings;
    const char *origin; /* Of what is being read. */
} Gatherer;

static inline Gatherer gatherer_for(const Gatherer *gatherer, const char *origin)
{
    return (Gatherer){gatherer->request, gatherer->settings, origin};
}

/* The server's value of a variable, else the user's, else NULL. */
const char *gather_lookup(const Gatherer *gatherer, const char *name);

/* The XDG folder in `variable`, which is passed on, else `usual` in the home. */
char *gather_user_folder(const Gatherer *gatherer, const char *variable, const char *usual);

/* `path`, with the home for a leading ~/. */
char *gather_path(const Gatherer *gatherer, const char *path);

/* Notes a relative path as an obstacle. */
void gather_relative(const Gatherer *gatherer, const char *path);

/* As uv and npm read a switch in a variable. */
bool settings_is_true(const char *value);

/* Lets the download read a file, if it exists and no server could write it. */
bool gather_file(const Gatherer *gatherer, const char *path);

/* The same, and gives its text or NULL. */
char *gather_text(const Gatherer *gatherer, const char *path);

/* As gather_file, for one that no other step may read. */
void gather_key_file(const Gatherer *gatherer, const char *path);

/* Keeps a file from scripts and builds, even in the system folders. */
void gather_private_file(const Gatherer *gatherer, const char *path);

/* Notes that what is being read names a registry. */
void gather_registry(const Gatherer *gatherer);

/* The password in USER:PASSWORD, or a token that stands alone. NULL for a ${VARIABLE}. */
char *secret_of_login(const char *login, size_t length);

/* Notes the addresses in `text`, and the credentials in them. */
void gather_addresses(const Gatherer *gatherer, const char *text, bool are_registries);
void gather_proxy(const Gatherer *gatherer, const char *proxy); /* It needs no scheme. */
void gather_secret(const Gatherer *gatherer, const char *secret);
void gather_note_exposure(const Gatherer *gatherer, const char *path, size_t secrets_before);

/* npmrc.c */
void npmrc_gather_files(const Gatherer *gatherer, const char *config_folder);
bool npmrc_is_public(const char *name);

/* Returns whether a build may know it. */
bool npmrc_gather_setting(const Gatherer *gatherer, const char *key, const char *value);

/* Replaces each ${NAME}, and passes that variable on to the download. */
char *npmrc_expand(const Gatherer *gatherer, const char *text);

/* pnpm_settings.c */
void pnpm_gather_yaml(const Gatherer *gatherer, const char *path);

/* uv_settings.c */
void uv_gather_files(const Gatherer *gatherer, const char *config_folder);

/* Finds what the option or variable `name` refers to on this machine. */
void uv_gather_places(const Gatherer *gatherer, const char *name, const char *value);
