#include "clients/status.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "clients/exposure.h"
#include "clients/steering.h"
#include "clients/trial.h"
#include "clients/vagueness.h"

typedef struct {
    char *reason;
    json_t *policy;
    StrList warnings;
} Findings;

/* Gives the state where the entry's program or variables settle it, and else NULL. */
static const char *check_program(const Site *site, Findings *findings)
{
    AUTO_FREE char *command = site_expand(site, site->entry->words.items[0]);
    AUTO_STRLIST StrList steering = {0};
    bool is_own = command && own_program_is(command);

    steering_find(site, site->is_trusted ? STEERS_MCPCAGE : STEERS_TOOLS, &steering);

    AUTO_FREE char *names = strlist_join(&steering, ", ");

    if (command && *command == '/' && access(command, X_OK) < 0) {
        findings->reason = xasprintf("%s is gone; 'mcpcage wrap' mends that", command);
        return "broken";
    }
    if (!is_own && !site->is_trusted) {
        findings->reason =
            xstrdup("the project's command is named mcpcage, but is not this program");
        return "unverified";
    }
    if (steering.count && !site->is_trusted) {
        findings->reason = xasprintf("the project sets %s, which acts on mcpcage itself", names);
        return "unverified";
    }
    if (!is_own)
        strlist_add(&findings->warnings, "it starts another copy of mcpcage than this one");
    if (steering.count)
        strlist_addf(&findings->warnings, "it sets %s, which also acts on mcpcage itself", names);
    return NULL;
}

static const char *check_policy(const Site *site, Findings *findings)
{
    AUTO_TRIAL Trial trial = {0};

    trial_make(site, site->entry->words.items + 2, &trial);
    if (trial_is_unconfined(&trial)) {
        findings->reason = xstrdup("its policy turns the sandbox off");
        return "unconfined";
    }
    if (!trial.policy || (!trial.plan && !trial.failure_is_uncertain)) {
        findings->reason = trial_failure(&trial);
        return trial.failure_is_uncertain ? "unverified" : "broken";
    }
    if (strlist_has(&trial.deferred, "--config")) {
        findings->reason = xstrdup("only the client knows which config file it means");
        return "unverified";
    }
    if (trial_steers_browser(site, &trial)) {
        findings->reason =
            xstrdup("the project's variables would reach your browser; add --no-browser");
        return "unverified";
    }
    if (!site->is_trusted) {
        findings->reason = trial_doubt_engine(&trial);
        if (findings->reason)
            return "unverified";
        trial_find_reach(site, &trial, &(StrList){0}, &findings->warnings);
        exposure_find(site, &trial, &findings->warnings);
    }
    trial_add_warnings(&trial, &findings->warnings);
    findings->policy = trial_describe(site, &trial);
    return "confined";
}

static const char *find_state(const Site *site, const char *own_program, Findings *findings)
{
    const Entry *entry = site->entry;

    if (entry->kind != ENTRY_COMMAND)
        return entry->kind == ENTRY_REMOTE ? "remote" : "no-command";

    const Wrapping wrapping = wrapping_read(entry, own_program);
    const char *vagueness = vagueness_find(site, &wrapping);

    if (!wrapping.is_wrapped && !entry->has_client_sandbox)
        return "unconfined";
    if (vagueness) {
        findings->reason = xstrdup(vagueness);
        return "unverified";
    }
    if (!wrapping.is_wrapped)
        return "client-sandbox";
    return check_program(site, findings) ?: check_policy(site, findings);
}

json_t *status_describe(const Site *site, const Tree *tree, const char *own_program)
{
    const Entry *entry = site->entry;
    Findings findings = {0};
    const char *state = find_state(site, own_program, &findings);
    json_t *warnings = json_new_array();
    json_t *status = json_new_object();
    size_t line = 0;
    size_t column = 0;

    tree_locate(tree, entry->value->name_start, &line, &column);
    for (size_t i = 0; i < findings.warnings.count; i++)
        json_push(warnings, json_text(findings.warnings.items[i]));
    json_put(status, "client", json_text(site->location->client->id));
    json_put(status, "file", json_text(site->location->path));
    json_put(status, "line", json_integer((json_int_t)line));
    json_put(status, "project", json_text(site->location->project ?: entry->scope));
    json_put(status, "server", json_text(entry->name));
    json_put(status, "disabled", json_boolean(entry->is_disabled));
    json_put(status, "state", json_text(state));
    json_put(status, "reason", json_text(findings.reason));
    json_put(status, "policy", findings.policy ?: json_null());
    json_put(status, "warnings", warnings);
    free(findings.reason);
    strlist_clear(&findings.warnings);
    return status;
}
