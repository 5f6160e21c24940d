/* What the tool guard is told of each tool: by tools.allow and tools.deny, and by the pins. */
#pragma once

#include "base/steward.h"
#include "mcp/tool_guard.h"
#include "policy/policy.h"

typedef struct ToolRules ToolRules;

/* Borrows `policy`, and `server_fd`, which is STORE/servers/NAME. */
int tool_rules_new(const Policy *policy, int server_fd, const Notifier *notifier, ToolRules **ret,
                   Error *err);

/* Takes NULL. */
void tool_rules_enlist(ToolRules *rules, Steward *steward);
void tool_rules_free(ToolRules *rules);

ToolJudge tool_rules_judge(ToolRules *rules);
