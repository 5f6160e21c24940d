/* Showing the script, module or project that a command's arguments name. */
#pragma once

#include "plan/program/finder.h"
#include "plan/program/operand.h"

/* A script that does not exist is left for its interpreter to complain of. */
int arguments_show(Finder *finder, const Operand *operand, Error *err);
