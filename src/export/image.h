/* What an exported image holds, and where. Files that were exported earlier rely on all of this. */
#pragma once

#define IMAGE_LISTEN "0.0.0.0:3100"
#define IMAGE_TOKEN_VARIABLE "MCPCAGE_TOKEN"

#define IMAGE_CONFIG_FOLDER "/etc/mcpcage"
#define IMAGE_CONFIG IMAGE_CONFIG_FOLDER "/config.yaml"
#define IMAGE_SECCOMP IMAGE_CONFIG_FOLDER "/seccomp.json"
#define IMAGE_SECRETS "/run/secrets"

/* Below /usr, which every sandbox may read. */
#define IMAGE_SERVER "/usr/local/lib/mcp-server"
#define IMAGE_PROGRAMS IMAGE_SERVER "/bin"
#define IMAGE_PROJECT IMAGE_SERVER "/project"

#define IMAGE_STATE "/var/lib/mcpcage"
#define IMAGE_STORE IMAGE_STATE "/store"
#define IMAGE_WORKSPACE "/workspace"
#define IMAGE_HOME "/home/mcpcage" /* The gateway's, which need not exist. */

/* The one registry name that nobody else can claim. */
#define IMAGE_LOCAL_REGISTRY "localhost"

enum {
    IMAGE_PORT = 3100,
    IMAGE_USER = 1000,
};
