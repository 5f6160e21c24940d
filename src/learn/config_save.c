#include "learn/config_save.h"

#include <string.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/user_file.h"
#include "learn/config_edit.h"
#include "policy/config.h"
#include "policy/load.h"

static const ConfigText EMPTY = {(char *)CONFIG_EMPTY, sizeof CONFIG_EMPTY - 1};

/* Loads the text as `run` would. Errors keep their lines, and are given the file's name. */
static int try_loading(const ConfigText *text, const char *name, const char *server, Error *err)
{
    AUTO_CLOSE int fd = -1;
    AUTO_STRLIST StrList words = {0};
    Policy *policy = NULL;

    if (memory_file(text->bytes, text->size, &fd, err) < 0)
        return -1;

    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);

    strlist_addf(&words, "--config=%s", path);
    strlist_addf(&words, "--name=%s", server);
    strlist_split(&words, "-- true", " ");
    if (policy_load((int)words.count, words.items, &policy, err) == 0) {
        policy_free(policy);
        return 0;
    }
    if (strncmp(err->message, path, strlen(path)) == 0) {
        AUTO_FREE char *rest = xstrdup(err->message + strlen(path));

        error_fill(err, err->code, "%s%s", name, rest);
    }
    return -1;
}

int config_render(const char *server, json_t *changes, char **ret_text, Error *err)
{
    ConfigText text = {0};

    if (config_edit(&EMPTY, "the proposal", server, changes, &text, err) < 0)
        return -1;

    AUTO_FREE char *bytes = text.bytes;

    if (try_loading(&text, "the proposal", server, err) < 0)
        return -1;
    *ret_text = TAKE_PTR(bytes);
    return 0;
}

int config_save(const char *path, const char *server, json_t *changes, Error *err)
{
    AUTO_USER_FILE UserFile file = {0};
    bool exists = user_file_read(path, CONFIG_MAX_BYTES, &file, err) == 0;
    const ConfigText old = exists ? (ConfigText){file.text, file.size} : EMPTY;
    ConfigText new = {0};

    if ((!exists && err->code != ENOENT) || config_edit(&old, path, server, changes, &new, err) < 0)
        return -1;

    AUTO_FREE char *bytes = new.bytes;

    if (exists)
        user_file_sweep(&file);
    if (new.size == old.size && memcmp(bytes, old.bytes, old.size) == 0)
        return 0;
    if (try_loading(&old, path, server, err) < 0)
        return -1;
    if (try_loading(&new, path, server, err) < 0)
        return error_wrap(err, "with these lines added, the file would not load");
    if (exists)
        return user_file_replace(&file, bytes, new.size, err) < 0 ? -1 : 1;
    return user_file_create(path, bytes, new.size, err) < 0 ? -1 : 1;
}
