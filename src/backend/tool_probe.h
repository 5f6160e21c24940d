#pragma once

#include "plan/plan.h"

/* Runs the plan's tool with `argv` and an idle init after it, and checks that init gets a PID
 * namespace of its own. Where the tool fails, the error's code is ECHILD, and its message is what
 * the tool printed. */
int tool_probe(const Plan *plan, StrList *argv, Error *err);
