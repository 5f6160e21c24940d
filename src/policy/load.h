#pragma once

#include <errno.h>

#include "base/error.h"
#include "base/json.h"
#include "policy/policy.h"
#include "policy/problems.h"

#define ORIGIN_DEFAULT "default"

/* The error's code where the command line has the wrong shape, as opposed to a wrong value. */
#define POLICY_WRONG_USAGE EBADRQC

/* Builds the policy from the arguments after `run` or `explain`, the environment and the config
 * file. Each `--env NAME=VALUE` is blanked in `argv`, so that the value leaves the process list. */
int policy_load(int argc, char **argv, Policy **ret, Error *err);

/* The same for another machine: MCP_* variables do not apply, and each ${VAR} of the file but
 * ${HOME} stays a reference (policy/reference.h). A path may then start with one. */
int policy_load_portable(int argc, char **argv, Policy **ret, Error *err);
void policy_free(Policy *policy);

/* One object for each option, in the table's order: {key, value, text, origin}. `value` is typed
 * and `text` is for people; a list's `value` is an array of {value, text, origin}. Values of
 * environment variables are left out. */
json_t *policy_describe(const Policy *policy);

/* Where the option `key`, such as "limits.memory", got its value. */
const char *policy_origin(const Policy *policy, const char *key);

/* Appends the variables of an env file to `rules`. Errors name `path` and the line, never a value.
 */
int env_file_parse(const char *text, size_t size, const char *path, EnvRules *rules, Error *err);
void env_rules_clear(EnvRules *rules);

/* The store, for commands that run no server. Either flag's value may be NULL. */
int policy_find_store(const char *store_flag, const char *config_flag, char **ret, Error *err);

/* For arguments that policy_load refused: whether they still tell which server was meant, and which
 * store. The caller frees both. */
bool policy_locate(int argc, char **argv, char **ret_name, char **ret_store);

/* Sees each server's policy, as far as it could be read, and may add problems of its own. The name
 * is NULL for the defaults of a file without servers, and the command may be too. */
typedef void PolicyVisitor(void *context, const Policy *policy, Problems *problems);

/* Finds all that is wrong with a config file, taken without flags or MCP_* variables. A NULL `path`
 * stands for the file that `run` would read. Fails only where there is none. */
int policy_check_file(const char *path, PolicyVisitor *visit, void *context, Problems *problems,
                      Error *err);

bool server_name_is_valid(const char *name);
