#include "doctor/checkup.h"

#include <sys/mman.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "plan/resolve.h"
#include "plan/system.h"

void checkup_add(Checkup *checkup, const char *id, Status status, const Error *mend,
                 const char *format, ...)
{
    static const char *const names[] = {[STATUS_OK] = "ok",
                                        [STATUS_GAP] = "gap",
                                        [STATUS_PROBLEM] = "problem",
                                        [STATUS_UNTRIED] = "untried"};
    const char *advice = mend && *mend->mend ? mend->mend : NULL;
    json_t *check = json_new_object();
    va_list args;

    va_start(args, format);
    AUTO_FREE char *summary = xvasprintf(format, args);
    va_end(args);
    json_put(check, "id", json_text(id));
    json_put(check, "section", json_text(checkup->section));
    json_put(check, "status", json_text(names[status]));
    json_put(check, "summary", json_text(summary));
    json_put(check, "notes", json_new_array());
    json_put(check, "mend", json_text(advice));
    json_put(check, "command", json_text(advice ? remedy_command(advice) : NULL));
    json_push(checkup->checks, check);
    checkup->has_problem |= status == STATUS_PROBLEM;
}

static json_t *last_check(const Checkup *checkup)
{
    return json_array_get(checkup->checks, json_array_size(checkup->checks) - 1);
}

void checkup_note(Checkup *checkup, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    AUTO_FREE char *note = xvasprintf(format, args);
    va_end(args);
    json_push(json_object_get(last_check(checkup), "notes"), json_text(note));
}

void checkup_put(Checkup *checkup, const char *key, json_t *value)
{
    json_put(last_check(checkup), key, value);
}

int checkup_in_child(int (*attempt)(Error *err), Error *err)
{
    Error *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int status = -1;

    if (shared == MAP_FAILED)
        return error_errno(err, "cannot share memory with a child");
    error_fill(shared, EPERM, "the process that tried was killed");

    pid_t child = fork();

    if (child == 0)
        _exit(attempt(shared) < 0);
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        error_fill_errno(shared, "cannot start a process");
    *err = *shared;
    (void)munmap(shared, sizeof *shared);
    return status == 0 ? 0 : -1;
}

/* As `run` does, it passes over a program that a server could have put there. */
char *checkup_find_program(const Checkup *checkup, const char *name)
{
    AUTO_FREE char *store = realpath(checkup->policy->store, NULL);
    AUTO_STRLIST StrList folders = {0};

    strlist_split(&folders, getenv("PATH") ?: DEFAULT_SEARCH_PATH, ":");
    for (size_t i = 0; i < folders.count; i++) {
        AUTO_FREE char *path = path_join(folders.items[i], name);
        AUTO_RESOLVED Resolved program = {0};
        const Territory territory = {.store = store ?: checkup->policy->store};
        Error ignored;

        if (path[0] != '/' || access(path, X_OK) < 0 ||
            resolve_path(&territory, path, &program, &ignored) < 0 ||
            !S_ISREG(program.status.st_mode))
            continue;

        AUTO_FREE char *area = territory_around(&territory, program.real);

        if ((!area && !program.planted) || system_covers(folders.items[i]))
            return TAKE_PTR(path);
    }
    return NULL;
}
