/* A policy as the files of a container platform.
 *
 * Each server gets an image of its own, in which `mcpcage serve` starts it on the landlock back
 * end. The platform holds the mounts, the network and the limits of the whole container. The rest
 * of the policy is restated as a config file for the mcpcage inside. A rule that neither can hold
 * is a problem, unless the request accepts the weaker form. */
#pragma once

#include "base/strlist.h"
#include "policy/policy.h"
#include "policy/problems.h"

typedef enum {
    EXPORT_DOCKERFILE,
    EXPORT_COMPOSE,
    EXPORT_KUBERNETES,
    EXPORT_SECCOMP,
} ExportTarget;

/* In the order of ExportTarget, and ended by NULL. */
extern const char *const EXPORT_TARGETS[];

typedef struct {
    ExportTarget target;
    bool allow_weaker;
    StrList not_secret;   /* Names of variables, or "args", whose text may be written out. */
    const char *registry; /* Where the images are; NULL for the engine's own store. */
    const char *tag;      /* Of the servers' images, or NULL. */
    const char *source;   /* The absolute folder of a local server's project, or NULL. */
    const char *version;  /* mcpcage's own. */
} ExportRequest;

/* From policy_load_portable. */
typedef struct {
    Policy **items;
    size_t count;
} Policies;

typedef struct {
    Problems problems;
    StrList warnings;
} ExportReport;

/* The file's text, or NULL if the report has problems. A Dockerfile and a seccomp profile take one
 * policy. */
char *export_make(const ExportRequest *request, const Policies *policies, ExportReport *report);
