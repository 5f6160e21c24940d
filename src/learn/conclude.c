/* Telling the user what was learned, asking, and saving. */
#include <fcntl.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/terminal.h"
#include "base/text.h"
#include "learn/changes.h"
#include "learn/config_save.h"
#include "learn/learn.h"
#include "learn/lesson.h"

enum {
    LINES_OF_A_KIND = 20,
    QUESTIONS_MAX = 20,
};

__attribute__((format(printf, 1, 2))) static void say(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);

    AUTO_FREE char *shown = text_revealed(text);

    (void)fprintf(stderr, "mcpcage: %s\n", shown);
}

static void say_list(const Policy *policy, const char *title, const StrList *lines)
{
    size_t shown =
        policy->verbose || lines->count < LINES_OF_A_KIND ? lines->count : LINES_OF_A_KIND;

    if (lines->count)
        say("%s: %s", policy->name, title);
    for (size_t i = 0; i < shown; i++)
        say("  %s", lines->items[i]);
    if (shown < lines->count)
        say("  and %zu more, which --verbose lists", lines->count - shown);
}

/* Returns false if there was nobody to ask. */
static bool ask_about_doubts(Lesson *lesson)
{
    size_t asked = 0;

    for (size_t i = 0; i < lesson->suggestions.count && asked < QUESTIONS_MAX; i++) {
        Suggestion *suggestion = &lesson->suggestions.items[i];

        if (!suggestion->doubt)
            continue;

        AUTO_FREE char *flag = suggestion_flag(suggestion);
        AUTO_FREE char *real =
            text_equal(suggestion->key, KEY_HOSTS) ? NULL : realpath(suggestion->value, NULL);
        bool is_link = real && !text_equal(real, suggestion->value);
        /* The server chose the name, so our own words come last. */
        AUTO_FREE char *question = xasprintf(
            "mcpcage: %s wants %s%s%s. Warning: %s. Allow it?", lesson->plan->policy->name, flag,
            is_link ? ", which leads to " : "", is_link ? real : "", suggestion->doubt);
        Answer answer = terminal_ask_directly(question);

        if (answer == ANSWER_NOBODY)
            return false;
        if (answer == ANSWER_YES)
            suggestion->doubt = NULL;
        asked++;
    }
    return true;
}

static void say_the_rest(const Learning *learning, const Lesson *lesson, bool has_asked)
{
    const Policy *policy = lesson->plan->policy;
    AUTO_STRLIST StrList held = {0};

    for (size_t i = 0; i < lesson->suggestions.count; i++) {
        const Suggestion *suggestion = &lesson->suggestions.items[i];
        AUTO_FREE char *flag = suggestion_flag(suggestion);

        if (suggestion->doubt)
            strlist_addf(&held, "%s: %s", flag, suggestion->doubt);
    }
    say_list(policy,
             has_asked ? "warning: held back:"
                       : "warning: held back, until you agree to --save on a terminal:",
             &held);
    say_list(policy, "warning: tried, and never proposed:", &lesson->barred);
    say_list(policy, "warning: with the mode partial, these apply again:", &lesson->revived);
    say_list(policy, "not proposed, but you may want:", &lesson->apart);
    say_list(policy, "given, and never needed:", &lesson->unused);
    say_list(policy, "left out of the entry:", &learning->unsaved);
    if (policy->verbose)
        say_list(policy, "left out, since runtimes try these by themselves:", &lesson->noise);
    else if (lesson->noise.count)
        say("%s: left out %zu path%s that runtimes try by themselves, which --verbose lists",
            policy->name, lesson->noise.count, lesson->noise.count == 1 ? "" : "s");
}

static int show(const Learning *learning, const Policy *policy, Error *err)
{
    AUTO_FREE char *text = NULL;
    AUTO_STRLIST StrList lines = {0};

    if (config_render(policy->name, learning->changes, &text, err) < 0)
        return -1;
    strlist_split(&lines, text, "\n");
    if (!learning->shows)
        say("%s: proposed for the config file:", policy->name);
    for (size_t i = 0; i < lines.count; i++) {
        if (learning->shows)
            terminal_line("%s", lines.items[i]);
        else if (i > 0) /* The version is no part of an entry. */
            say("  %s", lines.items[i]);
    }
    (void)fflush(stdout); /* main reports a failure. */
    return 0;
}

static int deliver(const Learning *learning, const Policy *policy, Error *err)
{
    if (!json_object_size(learning->changes)) {
        say("%s: nothing to add to its policy", policy->name);
        return 0;
    }
    if (show(learning, policy, err) < 0)
        return -1;
    if (!learning->save_to) {
        say("to save that without another run, repeat the command with --show --save");
        return 0;
    }

    int result = config_save(learning->save_to, policy->name, learning->changes, err);

    if (result < 0)
        return error_wrap(err, "nothing was saved");
    if (result == 0)
        say("%s: nothing to add to %s", policy->name, learning->save_to);
    else
        say("%s: saved to %s; a refusal can hide the next need, so learn again until nothing is "
            "added",
            policy->name, learning->save_to);
    return 0;
}

static int read_record(const Policy *policy, Record *record, Error *err)
{
    AUTO_FREE char *path = xasprintf("%s/servers/%s", policy->store, policy->name);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if ((fd < 0 ? error_errno(err, "cannot open %s", path) : record_load(fd, record, err)) == 0)
        return 0;
    if (err->code != ENOENT)
        return -1;
    error_fill(err, ENOENT, "nothing has been learned about %s", policy->name);
    return error_mend(err, "run it with 'mcpcage learn' first, under the same name and store");
}

static void plan_release(Plan **plan)
{
    plan_free(*plan);
}

/* Relative arguments mean the same only from the same folder. */
static void pin_working_folder(json_t *changes, const Plan *plan)
{
    AUTO_FREE char *here = getcwd(NULL, 0);

    if (json_object_get(changes, "command") && !plan->policy->cwd && here &&
        text_equal(here, plan->cwd) && mounts_show_in_place(&plan->mounts, here))
        json_put(changes, "cwd", changes_path(plan->policy->home, here));
}

int learn_conclude(Learning *learning, const Policy *policy, Error *err)
{
    __attribute__((cleanup(plan_release))) Plan *plan = NULL;
    AUTO_RECORD Record record = record_new();
    int status = 0;

    if (read_record(policy, &record, err) < 0 || plan_make(policy, &plan, &status, err) < 0)
        return -1;

    AUTO_LESSON Lesson lesson = {.plan = plan};

    lesson_from_paths(&lesson, &record);
    lesson_from_hosts(&lesson, &record);

    bool has_asked = learning->save_to && ask_about_doubts(&lesson);

    pin_working_folder(learning->changes, plan);
    lesson_to_changes(&lesson, learning->changes);
    if (record.is_incomplete)
        say("%s: warning: not all that it tried is on record: there was too much, or its calls "
            "could not be read",
            policy->name);
    say_the_rest(learning, &lesson, has_asked);
    return deliver(learning, policy, err);
}
