#include "export/export.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "export/profile.h"
#include "export/service.h"

const char *const EXPORT_TARGETS[] = {"dockerfile", "compose", "kubernetes", "seccomp", NULL};

static const char *shared_stand_in(const Service *a, const Service *b)
{
    for (size_t i = 0; i < a->stand_ins.count; i++)
        if (strlist_has(&b->required, a->stand_ins.items[i]) ||
            strlist_has(&b->optional, a->stand_ins.items[i]))
            return a->stand_ins.items[i];
    return NULL;
}

/* Names that are made up must not lead one server to another's objects or secrets. */
static void check_names(const Services *services, ExportReport *report)
{
    Error err;

    for (const Service *a = services->items; a < services->items + services->count; a++) {
        for (const Service *b = services->items; b < services->items + services->count; b++) {
            const char *name = a < b && text_equal(a->label, b->label) ? a->label
                               : a != b                                ? shared_stand_in(a, b)
                                                                       : NULL;

            if (!name)
                continue;
            error_fill(&err, EEXIST, "the servers %s and %s would both use the name %s",
                       a->policy->name, b->policy->name, name);
            error_add_mend(&err, "rename one of them");
            problems_add(&report->problems, &err);
        }
    }
}

char *export_make(const ExportRequest *request, const Policies *policies, ExportReport *report)
{
    Services services = {0};
    AUTO_FREE char *text = NULL;
    bool is_whole = true;
    Error err;

    if (request->target == EXPORT_SECCOMP)
        return profile_write(policies->items[0], report);
    for (size_t i = 0; i < policies->count; i++) {
        const Policy *policy = policies->items[i];
        Service *service = LIST_APPEND(&services);

        for (size_t k = 0; k < policy->warnings.count; k++)
            strlist_addf(&report->warnings, "%s: %s", policy->name, policy->warnings.items[k]);
        service_make(request, policy, report, service);
        is_whole &= service->config != NULL;
    }
    check_names(&services, report);

    /* The writers find problems of their own, and the user should see all in one go. */
    if (is_whole && services.count)
        text = request->target == EXPORT_DOCKERFILE ? dockerfile_write(services.items)
               : request->target == EXPORT_COMPOSE  ? compose_write(&services)
                                                    : kubernetes_write(&services);
    if (!text && !report->problems.count) {
        error_fill(&err, EILSEQ, "a path is not UTF-8");
        problems_add(&report->problems, &err);
    }
    for (size_t i = 0; i < services.count; i++)
        service_clear(&services.items[i]);
    free(services.items);
    return report->problems.count ? NULL : TAKE_PTR(text);
}
