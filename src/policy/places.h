/* Where the caller's home folder, the config file and the store are. */
#pragma once

#include "policy/level.h"

/* Below the home folder, where no XDG variable says otherwise. */
#define USUAL_CONFIG_FOLDER ".config/mcpcage"
#define USUAL_STORE ".local/share/mcpcage"

typedef struct {
    char *home;
    char *config_folder;
    char *default_store;
} Places;

int places_find(Places *ret, Error *err);
void places_clear(Places *places);

#define AUTO_PLACES __attribute__((cleanup(places_clear)))

/* The file that `flag` or MCPCAGE_CONFIG names, or else the default one if it exists, or NULL. */
int places_find_config(const Places *places, const char *flag, char **ret, Error *err);
