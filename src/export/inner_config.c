/* The config file of the mcpcage in the container. */
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "export/image.h"
#include "export/profile.h"
#include "export/service.h"
#include "policy/reference.h"
#include "policy/secrecy.h"
#include "policy/yaml_text.h"

enum {
    /* A Dockerfile has each file on a line, which ends at 64 KiB, with its quotes escaped. */
    FILE_MAX_BYTES = 30 * 1024,
};

json_t *inner_config_text(const char *text)
{
    AUTO_FREE char *spelt = reference_spell(text, &REFERENCE_IN_CONFIG);

    return yaml_string(spelt);
}

void inner_config_set(Service *service, const char *key, json_t *value)
{
    const char *dot = strchr(key, '.');
    AUTO_FREE char *section = xstrndup(key, strcspn(key, "."));

    if (dot && !json_object_get(service->entry, section))
        json_put(service->entry, section, json_new_object());
    json_put(dot ? json_object_get(service->entry, section) : service->entry, dot ? dot + 1 : key,
             value);
}

/* Nothing expands in an argument, so a secret there cannot become a reference. */
static void check_arguments(Service *service)
{
    const StrList *args = &service->payload.args;
    Error err;

    for (size_t i = 0; i < args->count && !strlist_has(&service->request->not_secret, "args");
         i++) {
        if (!secrecy_in_argument(i ? args->items[i - 1] : NULL, args->items[i]))
            continue;
        error_fill(&err, EPERM, "the server's argument %zu looks like a secret", i + 1);
        error_add_mend(&err, "hand it over in a variable (env: [NAME]), or add --not-secret args");
        service_refuse(service, "args", NULL, &err);
    }
}

void inner_config_begin(Service *service)
{
    const Payload *payload = &service->payload;
    bool is_confined = service->policy->isolation.type != ISOLATION_NONE;
    json_t *args = json_new_array();

    check_arguments(service);
    for (size_t i = 0; i < payload->args.count; i++)
        json_push(args, yaml_string(payload->args.items[i]));
    inner_config_set(service, "command", inner_config_text(payload->command));
    inner_config_set(service, "args", args);
    inner_config_set(service, "cwd", inner_config_text(payload->cwd ?: IMAGE_WORKSPACE));
    inner_config_set(service, "isolation.type", json_text(is_confined ? "landlock" : "none"));
    inner_config_set(service, "isolation.fallback", json_text("none"));
    inner_config_set(service, "network.mode",
                     json_text(service_has_egress(service) ? "full" : "none"));
    if (!is_confined)
        service_comment(service, "UNCONFINED inside its container, as the policy asks: the server "
                                 "can read the gateway's token.");
}

static void carry_seccomp_profile(Service *service)
{
    AUTO_FREE char *text = NULL;
    Error err;

    if (profile_check(service->policy, service->report, &text, &err) < 0) {
        service_refuse(service, "seccomp", service->policy->config_file ?: "flags", &err);
        return;
    }
    if (service->policy->seccomp.allow.count || text)
        service_comment(service, "The platform's default seccomp profile applies as well.");
    if (!text)
        return;

    AUTO_JSON json_t *profile = must_have(json_loads(text, 0, NULL)); /* It was just compiled. */

    service->seccomp_profile = must_have(json_dumps(profile, JSON_COMPACT | JSON_ENSURE_ASCII));
    inner_config_set(service, "seccomp.profile", json_text(IMAGE_SECCOMP));
}

static void check_size(Service *service, const char *key, const char *text)
{
    Error err;

    if (!text || strlen(text) <= FILE_MAX_BYTES)
        return;
    error_fill(&err, E2BIG, "it takes more than the %d KiB that an export can carry",
               FILE_MAX_BYTES / 1024);
    error_add_mend(&err, "shorten it; long values can go in an env file");
    service_refuse(service, key, service->policy->config_file ?: "flags", &err);
}

void inner_config_finish(Service *service)
{
    AUTO_JSON json_t *root = yaml_pack("{si ss}", "version", 1, "store", IMAGE_STORE);
    Error err;

    carry_seccomp_profile(service);
    if (json_object_size(service->defaults))
        json_put(root, "defaults", json_incref(service->defaults));
    json_put(root, "servers", yaml_pack("{sO}", service->policy->name, service->entry));
    service->config = yaml_text(root);
    if (!service->config) {
        error_fill(&err, EILSEQ, "%s: a path or an argument is not UTF-8", service->policy->name);
        problems_add(&service->report->problems, &err);
    }
    check_size(service, "the policy", service->config);
    check_size(service, "seccomp.profile", service->seccomp_profile);
}
