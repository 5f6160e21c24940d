/* Where profiles come from: the user's folder, and the program itself. */
#include "policy/profile.h"

#include <ctype.h>
#include <fcntl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/encoding.h"
#include "policy/expand.h"
#include "policy/load.h"
#include "policy/spelling.h"

#define ENDING ".yaml"

enum {
    FILE_MAX_BYTES = 256 * 1024,
    FOLDER_MAX_FILES = 1000,
    EXTENDS_MAX_DEPTH = 8,
};

static const struct {
    const char *name, *text;
} SHIPPED[] = {
#include "shipped_profiles.h"
};

/* No file can change what these mean. */
static const char *const FIXED_NAMES[] = {PROFILE_DEFAULT, "strict", NULL};

typedef struct {
    const char *config_folder;
    const char *home;
    bool is_portable;
} Shelf;

int profile_name_read(const char *text, char **ret, Error *err)
{
    const char *start = text + strspn(text, " \t\r\n");
    size_t length = strlen(start);

    while (length && isspace((unsigned char)start[length - 1]))
        length--;

    AUTO_FREE char *name = xstrndup(start, length);

    for (char *at = name; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    if (!server_name_is_valid(name)) {
        error_fill(err, EINVAL, "'%.80s' is not a profile's name", text);
        return error_mend(err, "'mcpcage profiles' lists them");
    }
    *ret = TAKE_PTR(name);
    return 0;
}

static int list_files(const Shelf *shelf, StrList *files, Error *err)
{
    AUTO_FREE char *folder = path_join(shelf->config_folder, "profiles");

    return dir_list(AT_FDCWD, folder, FOLDER_MAX_FILES, files, err) < 0 && err->code != ENOENT ? -1
                                                                                               : 0;
}

static int unknown_profile(const Shelf *shelf, const char *name, Error *err)
{
    AUTO_STRLIST StrList names = {0};

    (void)list_files(shelf, &names, err); /* Only for the suggestion. */
    for (size_t i = 0; i < names.count; i++)
        if (text_ends_with(names.items[i], ENDING))
            *strrchr(names.items[i], '.') = '\0';
    for (size_t i = 0; i < ARRAY_LEN(SHIPPED); i++)
        strlist_add(&names, SHIPPED[i].name);
    error_fill(err, ENOENT, "there is no profile '%s'", name);
    if (spelling_nearest(name, &names))
        return spelling_mend(err, name, &names, "");
    return error_mend(err, "'mcpcage profiles' lists them; your own go in %s/profiles/NAME" ENDING,
                      shelf->config_folder);
}

/* The config folder is hidden from every server. A link out of it may lead where one can write. */
static int check_out_of_reach(const Shelf *shelf, const char *path, Error *err)
{
    AUTO_FREE char *real = realpath(path, NULL);
    AUTO_FREE char *hidden = real ? realpath(shelf->config_folder, NULL) : NULL;

    if (!hidden)
        return error_errno(err, "cannot read %s", path);
    if (path_is_within(real, hidden) || path_is_within(real, "/nix/store") ||
        path_is_within(real, "/gnu/store"))
        return 0;
    error_fill(err, EPERM, "%s leads to %s, where a server could be let in", path, real);
    return error_mend(err, "copy the file, or make all of %s one link", shelf->config_folder);
}

/* Leaves `text` NULL where the user has no such profile. */
static int read_own(const Shelf *shelf, Profile *profile, Error *err)
{
    AUTO_FREE char *path = xasprintf("%s/profiles/%s" ENDING, shelf->config_folder, profile->name);
    AUTO_FREE char *bytes = NULL;
    size_t size = 0;

    if (faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) < 0 &&
        (errno == ENOENT || errno == ENOTDIR))
        return 0;
    if (check_out_of_reach(shelf, path, err) < 0 ||
        file_read(AT_FDCWD, path, FILE_MAX_BYTES, &bytes, &size, err) < 0)
        return -1;
    if (text_decode(bytes, size, &profile->text, err) < 0)
        return error_wrap(err, "cannot read %s", path);
    profile->folder = path_parent(path);
    profile->file = TAKE_PTR(path);
    return 0;
}

/* One profile serves many machines, so what it would grant need not be there. */
static bool is_absent(const Level *level, const Setting *setting, const char *home)
{
    const Option *option = setting->option;
    AUTO_FREE char *path = NULL;
    Error ignored; /* It comes again when the level is applied. */

    if (!setting->text)
        return false;
    if (option->kind == KIND_ENV)
        return !setting->second && !getenv(setting->text);
    return option->traits & OPTION_TAKES_TARGET &&
           expand_path(level, option, setting->text, home, &path, &ignored) == 0 &&
           access(path, F_OK) < 0 && (errno == ENOENT || errno == ENOTDIR);
}

static void fit_to_machine(Profile *profile, const Shelf *shelf)
{
    AUTO_LEVEL Level all = profile->level;
    AUTO_FREE char *origin = xasprintf("profile %s", profile->name);

    profile->level =
        (Level){.source = all.source, .folder = all.folder, .keeps_references = shelf->is_portable};
    for (const Setting *setting = all.items; setting < all.items + all.count; setting++)
        if (shelf->is_portable ? profile->file || !(setting->option->traits & OPTION_TAKES_TARGET)
                               : !is_absent(&all, setting, shelf->home))
            level_add_pair(&profile->level, setting->option, setting->text, setting->second,
                           origin);
}

static int read_one(const Shelf *shelf, const char *name, bool may_be_own, Profile *profile,
                    Error *err)
{
    if (profile_name_read(name, &profile->name, err) < 0)
        return -1;
    if (may_be_own && !text_is_one_of(profile->name, FIXED_NAMES) &&
        read_own(shelf, profile, err) < 0)
        return -1;
    for (size_t i = 0; !profile->text && i < ARRAY_LEN(SHIPPED); i++) {
        if (text_equal(SHIPPED[i].name, profile->name)) {
            profile->text = xstrdup(SHIPPED[i].text);
            profile->folder = xstrdup("/");
        }
    }
    if (!profile->text)
        return unknown_profile(shelf, profile->name, err);
    if (profile_parse(profile, profile->file ?: profile->name, shelf->home, err) < 0)
        return -1;
    fit_to_machine(profile, shelf);
    return 0;
}

static int read_chain(const Shelf *shelf, const char *name, Profile *first, Error *err)
{
    size_t depth = 0;

    if (read_one(shelf, name, true, first, err) < 0)
        return -1;
    for (Profile *child = first; child->extends; child = child->parent) {
        /* A user's profile that extends its own name builds on the shipped one. */
        bool may_be_own = strcasecmp(child->extends, child->name) != 0;

        if (++depth > EXTENDS_MAX_DEPTH)
            return error_set(err, ELOOP, "the profile %s extends a circle, or more than %d others",
                             first->name, EXTENDS_MAX_DEPTH);
        child->parent = xcalloc(1, sizeof *child);
        if (read_one(shelf, child->extends, may_be_own, child->parent, err) < 0)
            return error_wrap(err, "%s: extends", child->file ?: child->name);
    }
    return 0;
}

static int load(const Shelf *shelf, const char *name, Profile **ret, Error *err)
{
    Profile *profile = xcalloc(1, sizeof *profile);

    if (read_chain(shelf, name, profile, err) < 0) {
        profile_free(profile);
        return -1;
    }
    *ret = profile;
    return 0;
}

int profile_load(const char *name, const char *config_folder, const char *home, Profile **ret,
                 Error *err)
{
    return load(&(Shelf){config_folder, home, false}, name, ret, err);
}

int profile_load_portable(const char *name, const char *config_folder, const char *home,
                          Profile **ret, Error *err)
{
    return load(&(Shelf){config_folder, home, true}, name, ret, err);
}

void profile_free(Profile *profile)
{
    while (profile) {
        AUTO_FREE Profile *done = profile;

        profile = done->parent;
        for (size_t i = 0; i < done->arguments.count; i++) {
            strlist_clear(&done->arguments.items[i].from);
            free(done->arguments.items[i].fallback);
        }
        free(done->arguments.items);
        strlist_clear(&done->packages);
        level_clear(&done->level);
        free(done->name);
        free(done->file);
        free(done->folder);
        free(done->text);
        free(done->description);
        free(done->tested);
        free(done->note);
        free(done->extends);
    }
}

static void add_own_name(const Shelf *shelf, const char *file, StrList *names, Problems *problems)
{
    const char *dot = strrchr(file, '.');
    AUTO_FREE char *name = NULL;
    Error err;

    if (file[0] == '.' || !dot ||
        !text_is_one_of(dot, (const char *[]){ENDING, ".yml", ".json", NULL}))
        return;

    AUTO_FREE char *stem = xstrndup(file, (size_t)(dot - file));

    if (text_equal(dot, ENDING) && profile_name_read(stem, &name, &err) == 0 &&
        text_equal(name, stem) && !text_is_one_of(name, FIXED_NAMES)) {
        strlist_add(names, name);
        return;
    }
    error_fill(&err, EINVAL, "%s/profiles/%s is ignored", shelf->config_folder, file);
    error_add_mend(&err, "name it NAME" ENDING ", in lower case, and neither default nor strict");
    problems_add(problems, &err);
}

void profiles_load(const char *config_folder, const char *home, Profiles *profiles,
                   Problems *problems)
{
    const Shelf shelf = {config_folder, home, false};
    AUTO_STRLIST StrList files = {0};
    AUTO_STRLIST StrList names = {0};
    Error err;

    if (list_files(&shelf, &files, &err) < 0)
        problems_add(problems, &err);
    for (size_t i = 0; i < files.count; i++)
        add_own_name(&shelf, files.items[i], &names, problems);
    for (size_t i = 0; i < ARRAY_LEN(SHIPPED); i++)
        strlist_add_once(&names, SHIPPED[i].name);
    for (size_t i = 0; i < names.count; i++) {
        Profile *profile = NULL;

        if (profile_load(names.items[i], config_folder, home, &profile, &err) < 0)
            problems_add(problems, &err);
        else
            *LIST_APPEND(profiles) = profile; // NOLINT(bugprone-sizeof-expression)
    }
}

void profiles_clear(Profiles *profiles)
{
    for (size_t i = 0; i < profiles->count; i++)
        profile_free(profiles->items[i]);
    free(profiles->items);
    *profiles = (Profiles){0};
}

const Profile *profiles_find(const Profiles *profiles, const char *package)
{
    for (size_t i = 0; i < profiles->count; i++) {
        const Profile *first = profiles->items[i];

        /* One that builds on the shipped profile of its name is for the same packages. */
        for (const Profile *at = first; at && text_equal(at->name, first->name); at = at->parent)
            if (strlist_has(&at->packages, package))
                return first;
    }
    return NULL;
}
