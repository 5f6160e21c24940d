/* One server as a container: what all the writers start from. */
#pragma once

#include "base/json.h"
#include "export/export.h"
#include "export/payload.h"

typedef enum {
    BINDING_READ,
    BINDING_WRITE,
    BINDING_SOCKET,
} BindingKind;

/* The strings belong to the policy. */
typedef struct {
    BindingKind kind;
    const char *source; /* It may hold references. */
    const char *target;
} Binding;

typedef struct {
    Binding *items;
    size_t count;
} Bindings;

typedef struct Service {
    const ExportRequest *request;
    const Policy *policy;
    ExportReport *report;

    char *stem;  /* The server's name, as part of a DNS label. */
    char *label; /* mcp-STEM, the name of its image and of all its objects. */
    unsigned uid, gid;
    const char *home; /* HOME in the container. It holds nothing that a target would expand. */
    Payload payload;
    Bindings volumes; /* Sorted by target. */

    StrList required, optional; /* The variables that the container must get, and may get. */
    StrList stand_ins;          /* The required ones that replace a literal secret. */
    StrList env_files;          /* Their paths, which may hold references. */

    json_t *entry, *defaults; /* The levels of the config file inside. */
    char *config;             /* That file. */
    char *seccomp_profile;    /* The policy's own, or NULL. */
    StrList comments;
} Service;

typedef struct {
    Service *items;
    size_t count;
} Services;

/* What goes wrong is added to the report. The service needs clearing either way. */
void service_make(const ExportRequest *request, const Policy *policy, ExportReport *report,
                  Service *ret);
void service_clear(Service *service);

/* Reports `err` as a problem with the option `key`. `origin` may be NULL for the option's own. */
void service_refuse(Service *service, const char *key, const char *origin, Error *err);

/* A rule that the target cannot hold. */
typedef struct {
    const char *key;
    const char *origin; /* NULL for the option's own. */
    const char *why;
    const char *instead; /* What happens in the weaker form. */
} Gap;

/* A problem, or where the request accepts the weaker form, a warning and a comment. */
void service_report_gap(Service *service, const Gap *gap);

/* A comment in the output. Any text is safe in it. */
void service_comment(Service *service, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Adds the comments as lines that start with '#'. */
void service_write_comments(const Service *service, StrList *lines);

bool service_has_egress(const Service *service);
bool service_has_own_workspace(const Service *service);
char *service_image(const Service *service);

/* The stem as it stands in a variable's name. */
char *service_variable_stem(const Service *service);

/* Where the container has env file number `index`. */
char *service_env_file(size_t index);

/* The image of mcpcage itself. */
char *export_own_image(const ExportRequest *request);

/* Lower-case letters, digits and inner hyphens. Text that had to change ends in its hash, so that
 * the result depends on no other name. */
char *export_stem(const char *text);

/* The steps of service_make, in their order. */
void inner_config_begin(Service *service);
void volumes_collect(Service *service);
void variables_restate(Service *service);
void coverage_check(Service *service);
void inner_config_finish(Service *service);

/* Sets `key`, such as "limits.memory", in the server's entry. Takes over `value`. */
void inner_config_set(Service *service, const char *key, json_t *value);

/* A path or a variable's value as the config file writes it. */
json_t *inner_config_text(const char *text);

/* The writers. */
char *dockerfile_write(Service *service);
char *compose_write(Services *services);
char *kubernetes_write(Services *services);
