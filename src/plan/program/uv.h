/* uv, which finds a Python and a project by itself. */
#pragma once

#include "plan/program/finder.h"

/* For the uv or uvx binary: shows its twin, and the Pythons that it would choose from. */
void uv_show_needs(Finder *finder, const Found *binary);

/* Shows the project that `uv run` would find from the real path `start`, and lets uv run it without
 * writing to it. `from` led there. */
void uv_show_project(Finder *finder, const Found *from, const char *start);

/* Whether the project at or above `start` provides the command `name`. */
bool uv_project_has_command(Finder *finder, const char *start, const char *name);
