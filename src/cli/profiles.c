#include <stdio.h>

#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/terminal.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "policy/places.h"
#include "policy/profile.h"

static json_t *describe(const Profile *profile)
{
    json_t *object = json_new_object();
    json_t *packages = json_new_array();

    for (size_t i = 0; i < profile->packages.count; i++)
        json_push(packages, json_text(profile->packages.items[i]));
    json_put(object, "name", json_text(profile->name));
    json_put(object, "description", json_text(profile->description));
    json_put(object, "file", json_text(profile->file));
    json_put(object, "extends", json_text(profile->extends));
    json_put(object, "packages", packages);
    json_put(object, "tested", json_text(profile->tested));
    json_put(object, "note", json_text(profile->note));
    return object;
}

static void print_file(const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "\n");

        terminal_line("%.*s", (int)length, text);
        text += length + (text[length] == '\n');
    }
}

static int show_one(const Places *places, const char *name, bool as_json, Error *err)
{
    Profile *profile = NULL;

    if (profile_load(name, places->config_folder, places->home, &profile, err) < 0)
        return -1;
    if (as_json) {
        AUTO_JSON json_t *object = describe(profile);

        json_put(object, "text", json_text(profile->text));
        output_json_line(object);
    } else {
        print_file(profile->text);
    }
    profile_free(profile);
    return 0;
}

static void print_list(const Profiles *profiles, const Places *places)
{
    static const char row[] = "%-20s %-7s %-9s %s";

    terminal_line(row, "NAME", "TESTED", "FROM", "FOR");
    for (size_t i = 0; i < profiles->count; i++) {
        const Profile *profile = profiles->items[i];

        terminal_line(row, profile->name, profile->tested ? "yes" : "no",
                      profile->file ? "you" : "mcpcage", profile->description ?: "");
    }
    printf("\n");
    terminal_line("'mcpcage profiles NAME' prints one. Your own go in %s/profiles/NAME.yaml.",
                  places->config_folder);
}

static int show_all(const Places *places, bool as_json, Error *err)
{
    __attribute__((cleanup(profiles_clear))) Profiles profiles = {0};
    AUTO_PROBLEMS Problems problems = {0};
    AUTO_JSON json_t *list = json_new_array();

    profiles_load(places->config_folder, places->home, &profiles, &problems);
    for (size_t i = 0; i < profiles.count; i++)
        json_push(list, describe(profiles.items[i]));
    if (as_json)
        output_json_line(list);
    else
        print_list(&profiles, places);
    for (size_t i = 0; i + 1 < problems.count; i++)
        exit_status_of(-1, &problems.items[i]);
    if (!problems.count)
        return 0;
    *err = problems.items[problems.count - 1];
    return -1;
}

int command_profiles(int argc, char **argv)
{
    const char *name = NULL;
    bool as_json = false;
    const Flag flags[] = {{"--json", .on = &as_json}, {0}};
    AUTO_PLACES Places places = {0};
    Error err;

    if (!arguments_read(&(Syntax){.command = "profiles", .flags = flags, .operand = &name}, argc,
                        argv))
        return EXIT_USAGE;
    if (places_find(&places, &err) < 0)
        return exit_status_of(-1, &err);
    return exit_status_of(
        name ? show_one(&places, name, as_json, &err) : show_all(&places, as_json, &err), &err);
}
