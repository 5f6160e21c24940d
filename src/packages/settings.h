/* The user's registry settings: whole for the download, and without credentials for a build. */
#pragma once

#include "packages/request.h"

typedef struct {
    StrList env;   /* NAME=VALUE for the download. A later one replaces an earlier. */
    StrList files; /* That it reads. */

    StrList public_env;   /* For a build from source. */
    StrList public_files; /* Certificates and local indexes. */
    char *public_uv_toml; /* Or NULL. */
    StrList addresses;    /* Of the registries, without credentials. */

    StrList secrets;
    StrList exposed_files; /* They hold credentials, in the system folders that any sandbox sees. */
    StrList own;           /* What the server's policy sets, without credentials. */
    StrList distrusted;    /* Files of settings that a server could write. */
    bool ignores_scripts;
    bool is_offline; /* By a variable. */
} Settings;

void settings_gather(const Request *request, Settings *ret);
void settings_clear(Settings *settings);

/* Adds the server's own variables that choose packages, as NAME=VALUE without credentials. */
void settings_list_choices(const Request *request, StrList *choices);

/* The name of a setting in an env file that a server could write, or NULL. */
const char *settings_find_doubtful(const Request *request);

/* What follows is shared with npmrc.c. */
typedef struct {
    const Request *request;
    Settings *settings;
} Gatherer;

/* The server's value of a variable, else the user's, else NULL. */
const char *gather_lookup(const Gatherer *gatherer, const char *name);

/* Lets the download read a file, if it exists and no server could write it. */
bool gather_file(const Gatherer *gatherer, const char *path);

/* The same, and gives its text or NULL. */
char *gather_text(const Gatherer *gatherer, const char *path);

/* As gather_file, for one that no other step may read. */
void gather_key_file(const Gatherer *gatherer, const char *path);

/* Notes the addresses in `text`, and the credentials in them. */
void gather_addresses(const Gatherer *gatherer, const char *text, bool are_registries);
void gather_secret(const Gatherer *gatherer, const char *secret);
void gather_note_exposure(const Gatherer *gatherer, const char *path, size_t secrets_before);

/* npmrc.c */
void npmrc_gather_files(const Gatherer *gatherer, const char *config_folder);
void npmrc_gather_setting(const Gatherer *gatherer, const char *key, const char *value);
