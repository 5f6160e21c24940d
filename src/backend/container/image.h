/* What an image says about itself. All of it may be hostile. */
#pragma once

#include "backend/container/engine.h"
#include "base/notice.h"

typedef struct {
    char *id;
    StrList entrypoint, arguments, env, volumes;
    char *workdir;
} Image;

/* Downloads it first, where the policy says so. Call image_clear whether or not this succeeds. */
int image_fetch(const Engine *engine, const IsolationPolicy *policy, const Notifier *notifier,
                Image *image, Error *err);
void image_clear(Image *image);
