#include "backend/container/volumes.h"

#include "backend/container/arguments.h"
#include "base/cleanup.h"
#include "base/init_protocol.h"
#include "base/text.h"
#include "plan/container.h"

#define OWN_LABEL "mcpcage.made"

/* Docker fills it from the image. Of the image, nothing runs: only init, which changes the owner.
 */
static int make_volume(const Engine *engine, const Fit *fit, const Image *image,
                       const Mount *volume, Error *err)
{
    const Plan *fitted = &fit->plan;
    AUTO_STRLIST StrList args = {0};

    words_add(&args,
              WORDS("run", "--rm", "--pull=never", "--network=none", "--read-only", "--init=false",
                    "--no-healthcheck", "--user=0:0", "--userns=host", "--cap-drop=ALL",
                    "--cap-add=CHOWN", "--cap-add=DAC_OVERRIDE", "--security-opt=no-new-privileges",
                    "--security-opt=label=disable", "--workdir=/"));
    strlist_addf(&args, "--entrypoint=%s", fit->init);
    arguments_add_mount(mounts_at(&fitted->mounts, fit->init), "", &args);
    arguments_add_mount(volume, ",volume-label=" OWN_LABEL "=1", &args);
    words_add(&args, WORDS(image->id, INIT_GIVE, volume->target));
    strlist_addf(&args, "%u", fitted->inside_uid);
    strlist_addf(&args, "%u", fitted->inside_gid);
    if (engine_call(engine, &args, ENGINE_ANSWER_MS, NULL, err) < 0)
        return error_wrap(err, "cannot make the volume %s", volume->source);
    return 0;
}

int volumes_prepare(const Engine *engine, const Fit *fit, const Image *image, StrList *own,
                    Error *err)
{
    const Plan *fitted = &fit->plan;

    /* Podman does this by itself. */
    for (size_t i = 0; !engine->is_podman && fitted->inside_uid && i < fitted->mounts.count; i++) {
        const Mount *mount = &fitted->mounts.items[i];
        AUTO_FREE char *labels = NULL;

        if (mount->kind != MOUNT_VOLUME || !mount->writable)
            continue;
        if (engine_ask(engine,
                       WORDS("volume", "inspect", "--format={{json .Labels}}", mount->source),
                       &labels, err) < 0 &&
            (!strcasestr(err->message, "no such volume") ||
             make_volume(engine, fit, image, mount, err) < 0))
            return -1;
        if (!labels || strstr(labels, "\"" OWN_LABEL "\""))
            strlist_add(own, mount->source);
    }
    return 0;
}
