#include "export/service.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "export/image.h"
#include "policy/load.h"
#include "policy/reference.h"

enum {
    STEM_MAX = 44, /* Leaves room in a DNS label for a prefix, a hash and a suffix. */
    COMMENT_WIDTH = 98,
};

char *export_stem(const char *text)
{
    char stem[STEM_MAX + 1] = "";
    size_t length = 0;

    for (const char *at = text; *at && length < STEM_MAX; at++) {
        if (isalnum((unsigned char)*at))
            stem[length++] = (char)tolower((unsigned char)*at);
        else if (length && stem[length - 1] != '-')
            stem[length++] = '-';
    }
    if (length && stem[length - 1] == '-')
        stem[--length] = '\0';
    if (text_equal(stem, text))
        return xstrdup(stem);

    uint64_t hash = text_hash(TEXT_HASH_START, text, strlen(text));

    return xasprintf("%s%s%06" PRIx64, stem, length ? "-" : "", (hash ^ hash >> 32) & 0xffffff);
}

char *service_variable_stem(const Service *service)
{
    char *stem = xstrdup(service->stem);

    for (char *at = stem; *at; at++)
        *at = (char)(*at == '-' ? '_' : toupper((unsigned char)*at));
    return stem;
}

bool service_has_egress(const Service *service)
{
    const NetworkPolicy *network = &service->policy->network;

    return network->mode == NETWORK_FULL ||
           (network->mode == NETWORK_PARTIAL && network->allowed_hosts.count);
}

char *service_image(const Service *service)
{
    const ExportRequest *request = service->request;

    return xasprintf("%s/%s:%s", request->registry ?: IMAGE_LOCAL_REGISTRY, service->label,
                     request->tag ?: "latest");
}

char *export_own_image(const ExportRequest *request)
{
    return xasprintf("%s/mcpcage:%s", request->registry ?: IMAGE_LOCAL_REGISTRY, request->version);
}

char *service_env_file(size_t index)
{
    return xasprintf(IMAGE_SECRETS "/env-file-%zu", index + 1);
}

/* For people, so nothing in it is escaped but what a terminal or a parser would act on. */
static char *readable(const char *text)
{
    static const ReferenceStyle style = {"${", "}", "${", "${"};
    AUTO_FREE char *spelt = reference_spell(text, &style);
    char *shown = text_printable(spelt);

    /* YAML ends a line at U+2028 and U+2029, and refuses U+FFFE and U+FFFF. */
    for (char *at = shown; *at; at++)
        if (text_starts_with(at, "\u2028") || text_starts_with(at, "\u2029") ||
            text_starts_with(at, "\xef\xbf\xbe") || text_starts_with(at, "\xef\xbf\xbf"))
            at[0] = at[1] = at[2] = '?';
    return shown;
}

void service_refuse(Service *service, const char *key, const char *origin, Error *err)
{
    AUTO_FREE char *cause = readable(err->message);

    text_format(err->message, sizeof err->message, "%s: %s (%s): %s", service->policy->name, key,
                origin ?: policy_origin(service->policy, key), cause);
    problems_add(&service->report->problems, err);
}

void service_report_gap(Service *service, const Gap *gap)
{
    AUTO_FREE char *why = readable(gap->why);
    AUTO_FREE char *instead = readable(gap->instead);
    Error err;

    if (service->request->allow_weaker) {
        service_comment(service, "WEAKER than %s: %s, so %s.", gap->key, why, instead);
        strlist_addf(&service->report->warnings, "%s: weaker than %s: %s", service->policy->name,
                     gap->key, instead);
        return;
    }
    error_fill(&err, ENOTSUP, "%s", why);
    error_add_mend(&err, "change that, or add --allow-weaker to accept that %s", instead);
    service_refuse(service, gap->key, gap->origin, &err);
}

void service_comment(Service *service, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);

    AUTO_FREE char *shown = readable(text);

    strlist_add_once(&service->comments, shown);
}

/* A comment that starts with a space is a command, which must stay on one line. */
static void write_comment(const char *text, StrList *lines)
{
    for (const char *indent = ""; *text; indent = "  ") {
        size_t length = strlen(text);
        const char *space =
            length > COMMENT_WIDTH && text[0] != ' ' ? memrchr(text, ' ', COMMENT_WIDTH - 2) : NULL;

        if (space)
            length = (size_t)(space - text);
        strlist_addf(lines, "# %s%.*s", indent, (int)length, text);
        text += length + strspn(text + length, " ");
    }
}

void service_write_comments(const Service *service, StrList *lines)
{
    for (size_t i = 0; i < service->comments.count; i++)
        write_comment(service->comments.items[i], lines);
}

static void choose_user(Service *service)
{
    const UserPolicy *user = &service->policy->user;

    service->uid = service->gid = IMAGE_USER;
    if (!user->is_set)
        return;

    unsigned gid = user->has_gid ? user->gid : user->uid;

    if (user->uid == 0 || user->uid > INT32_MAX || gid > INT32_MAX) {
        service_report_gap(service, &(Gap){.key = "user",
                                           .why = "an exported container takes ids from 1 to "
                                                  "2147483647, and is never root",
                                           .instead = "it runs as 1000:1000"});
        return;
    }
    service->uid = user->uid;
    service->gid = gid;
}

void service_make(const ExportRequest *request, const Policy *policy, ExportReport *report,
                  Service *ret)
{
    Error err;

    *ret = (Service){.request = request,
                     .policy = policy,
                     .report = report,
                     .stem = export_stem(policy->name),
                     .entry = json_new_object(),
                     .defaults = json_new_object()};
    ret->label = xasprintf("mcp-%s", ret->stem);
    if (payload_make(policy, &ret->payload, &err) < 0) {
        service_refuse(ret, "command", NULL, &err);
        return;
    }
    choose_user(ret);
    inner_config_begin(ret);
    volumes_collect(ret);
    variables_restate(ret);
    coverage_check(ret);
    inner_config_finish(ret);
}

void service_clear(Service *service)
{
    free(service->stem);
    free(service->label);
    payload_clear(&service->payload);
    free(service->volumes.items);
    strlist_clear(&service->required);
    strlist_clear(&service->optional);
    strlist_clear(&service->stand_ins);
    strlist_clear(&service->env_files);
    json_decref(service->entry);
    json_decref(service->defaults);
    free(service->config);
    free(service->seccomp_profile);
    strlist_clear(&service->comments);
}
