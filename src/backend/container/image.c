#include "backend/container/image.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"

enum {
    PULL_MS = 3600 * 1000,
    MAX_VOLUMES = 64
};

static void read_words(const json_t *config, const char *key, StrList *words)
{
    const json_t *list = json_object_get(config, key);

    for (size_t i = 0; i < json_array_size(list); i++)
        strlist_add(words, json_string_value(json_array_get(list, i)) ?: "");
}

/* A platform is [OS/]ARCHITECTURE[/VARIANT], and an architecture has several names. */
static bool fits_platform(const json_t *description, const char *platform)
{
    const char *architecture = json_string_at(description, "Architecture");
    AUTO_STRLIST StrList parts = {0};

    strlist_split(&parts, platform ?: "", "/");
    return !platform || strlist_has(&parts, architecture) ||
           (text_equal(architecture, "amd64") && strlist_has(&parts, "x86_64")) ||
           (text_equal(architecture, "arm64") && strlist_has(&parts, "aarch64"));
}

/* Podman hands an image's annotations to the runtime, which takes orders from these. One that says
 * it is a checkpoint is restored as it was saved, whatever the engine's arguments say. */
static int check_annotations(const json_t *description, Error *err)
{
    static const char *const orders[] = {
        "io.podman.annotations.checkpoint.",
        "module.wasm.",
        "org.criu.",
        "org.systemd.",
        "run.oci.",
    };
    const char *key = NULL;
    json_t *unused = NULL;

    json_object_foreach(json_object_get(description, "Annotations"), key, unused)
    {
        for (size_t i = 0; i < ARRAY_LEN(orders); i++) {
            if (!text_starts_with(key, orders[i]))
                continue;
            error_fill(err, EPERM, "its annotation %.100s would change how it is confined", key);
            return error_mend(err, "do not trust this image, or build it without that");
        }
    }
    return 0;
}

static int read_description(const json_t *description, Image *image, Error *err)
{
    const json_t *config = json_object_get(description, "Config");
    const char *id = json_string_at(description, "Id");
    const char *volume = NULL;
    json_t *unused = NULL;

    if (!*id || id[strspn(id, "sh:0123456789abcdef")])
        return error_set(err, EPROTO, "the engine's description of it has no id");
    image->id = xstrdup(id);
    image->workdir = path_absolute("/", json_string_at(config, "WorkingDir"));
    read_words(config, "Entrypoint", &image->entrypoint);
    read_words(config, "Cmd", &image->arguments);
    read_words(config, "Env", &image->env);
    json_object_foreach(json_object_get(config, "Volumes"), volume, unused)
    {
        strlist_take(&image->volumes, path_absolute("/", volume));
    }
    if (image->volumes.count > MAX_VOLUMES)
        return error_set(err, E2BIG, "it has more than %d volumes", MAX_VOLUMES);
    return check_annotations(description, err);
}

/* ECHILD: the engine does not have it. */
static int inspect(const Engine *engine, const IsolationPolicy *policy, Image *image, Error *err)
{
    AUTO_FREE char *output = NULL;

    if (engine_ask(engine, WORDS("image", "inspect", policy->image), &output, err) < 0)
        return -1;

    AUTO_JSON json_t *list = json_loads(output, 0, NULL);
    const json_t *description = json_array_get(list, 0);

    if (description && !fits_platform(description, policy->platform))
        return error_set(err, ECHILD, "%s has it for %s, not for %s", engine->name,
                         json_string_at(description, "Architecture"), policy->platform);
    return read_description(description, image, err);
}

static int pull(const Engine *engine, const IsolationPolicy *policy, const Notifier *notifier,
                Error *err)
{
    AUTO_STRLIST StrList args = {0};

    notify_text(notifier, NOTICE_WARNING, "pull", "pulling the image %s with %s", policy->image,
                engine->name);
    words_add(&args, WORDS("pull", "--quiet"));
    if (policy->platform)
        strlist_addf(&args, "--platform=%s", policy->platform);
    strlist_add(&args, policy->image);
    if (engine_call(engine, &args, PULL_MS, NULL, err) == 0)
        return 0;
    if (err->code == ECHILD && strstr(err->message, "short-name"))
        error_add_mend(err, "name its registry too, as in REGISTRY/%s", policy->image);
    else if (err->code == ECHILD)
        error_add_mend(err,
                       "check its name and tag, and the network; a private one needs '%s login'",
                       engine->name);
    return error_wrap(err, "cannot pull the image %s", policy->image);
}

int image_fetch(const Engine *engine, const IsolationPolicy *policy, const Notifier *notifier,
                Image *image, Error *err)
{
    if (policy->pull != PULL_ALWAYS) {
        if (inspect(engine, policy, image, err) == 0)
            return 0;
        if (err->code == ECHILD && policy->pull == PULL_NEVER)
            error_add_mend(err, "run '%s pull %s', or leave out --pull never", engine->name,
                           policy->image);
        if (err->code != ECHILD || policy->pull == PULL_NEVER)
            return error_wrap(err, "cannot use the image %s", policy->image);
    }
    if (pull(engine, policy, notifier, err) < 0)
        return -1;
    if (inspect(engine, policy, image, err) < 0)
        return error_wrap(err, "cannot use the image %s", policy->image);
    return 0;
}

void image_clear(Image *image)
{
    free(image->id);
    free(image->workdir);
    strlist_clear(&image->entrypoint);
    strlist_clear(&image->arguments);
    strlist_clear(&image->env);
    strlist_clear(&image->volumes);
    *image = (Image){0};
}
