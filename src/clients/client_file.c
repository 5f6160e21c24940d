#include "clients/client_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <time.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

enum {
    FILE_MAX_BYTES = 128 * 1024 * 1024, /* ~/.claude.json holds its projects' history. */
    BACKUPS_KEPT = 10,
    BACKUPS_MAX_LISTED = 10000,
};

/* Each client has its own keys and placeholders, so what is harmless to one need not be to all. */
static int check_link(const ClientFile *file, Error *err)
{
    const Location *location = file->location;

    if (!path_is_within(file->file.real, location->project))
        return error_set(err, EPERM, "%s leads out of its project, to %s", location->path,
                         file->file.real);

    AUTO_FREE char *other = location_find_other_reader(location, file->file.real);

    return other ? error_set(err, EPERM, "%s is also %s, which another client reads by other rules",
                             location->path, other)
                 : 0;
}

int client_file_read(const Location *location, bool trusts_projects, ClientFile *file, Error *err)
{
    *file = (ClientFile){.location = location};
    if (user_file_read(location->path, FILE_MAX_BYTES, &file->file, err) < 0)
        return -1;
    if (location->project && !trusts_projects && check_link(file, err) < 0)
        return error_mend(err, "if you made that link yourself, add --trust-project");
    return entries_read(location->client, file->file.text, file->file.size, location->path,
                        &file->tree, &file->entries, err);
}

void client_file_clear(ClientFile *file)
{
    splices_clear(&file->splices);
    entries_clear(&file->entries);
    tree_clear(&file->tree);
    user_file_clear(&file->file);
}

/* Sorts by time. It does not end as the client's file does, so that no tool takes it for one. */
static char *backup_name(void)
{
    struct timespec now = {0};
    struct tm parts = {0};
    char stamp[32] = "";

    if (clock_gettime(CLOCK_REALTIME, &now) == 0 && gmtime_r(&now.tv_sec, &parts))
        (void)strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%S", &parts);
    return xasprintf("%s.%06ldZ.bak", stamp, now.tv_nsec / 1000);
}

/* The oldest stays too: it is the file as it was before mcpcage ever changed it. */
static void prune(const char *folder)
{
    AUTO_STRLIST StrList names = {0};
    Error ignored; /* One backup too many does no harm. */

    (void)dir_list(AT_FDCWD, folder, BACKUPS_MAX_LISTED, &names, &ignored);
    for (size_t i = 1; i + BACKUPS_KEPT < names.count; i++) {
        AUTO_FREE char *path = path_join(folder, names.items[i]);

        if (text_ends_with(path, "Z.bak"))
            (void)unlink(path);
    }
}

static int back_up(const ClientFile *file, const char *store, char **ret, Error *err)
{
    const char *real = file->file.real;
    AUTO_FREE char *ignore = path_join(store, "backups/.gitignore");
    AUTO_FREE char *name = backup_name();
    AUTO_FREE char *path =
        xasprintf("%s/backups/%s-%08" PRIx32 "/%s", store, file->location->client->id,
                  (uint32_t)text_hash(TEXT_HASH_START, real, strlen(real)), name);

    /* Some keep their whole home folder in git, and these files hold keys. */
    if ((access(ignore, F_OK) < 0 && user_file_create(ignore, "*\n", 2, err) < 0 &&
         err->code != USER_FILE_CHANGED) ||
        user_file_create(path, file->file.text, file->file.size, err) < 0)
        return error_wrap(err, "left %s as it is, for want of a backup", file->location->path);
    *ret = TAKE_PTR(path);
    return 0;
}

static int check_result(const ClientFile *file, const char *text, Error *err)
{
    AUTO_TREE Tree tree = {0};
    AUTO_ENTRIES Entries entries = {0};

    if (entries_read(file->location->client, text, strlen(text), "the result", &tree, &entries,
                     err) == 0)
        return 0;
    error_add_context(err, "left %s as it is", file->location->path);
    return error_mend(err, "change this entry by hand");
}

static bool is_intact(const UserFile *file)
{
    AUTO_USER_FILE UserFile now = {0};
    Error ignored;

    return user_file_read(file->path, file->size, &now, &ignored) == 0 && now.size == file->size &&
           memcmp(now.text, file->text, now.size) == 0;
}

int client_file_write(ClientFile *file, const char *store, char **ret_backup, Error *err)
{
    AUTO_FREE char *text = splices_apply(&file->tree, &file->splices);
    AUTO_FREE char *backup = NULL;

    if (check_result(file, text, err) < 0 || back_up(file, store, &backup, err) < 0)
        return -1;
    if (user_file_replace(&file->file, text, strlen(text), err) < 0) {
        if (err->code == USER_FILE_CHANGED || err->code == EMFILE || is_intact(&file->file))
            (void)unlink(backup);
        else
            error_add_mend(err, "its old content is also in %s", backup);
        return -1;
    }

    AUTO_FREE char *folder = path_parent(backup);

    prune(folder);
    *ret_backup = TAKE_PTR(backup);
    return 0;
}
