/* Python's virtual environments, and the folders where it looks for packages. */
#pragma once

#include "plan/program/finder.h"

/* Whether a program, or a link on the way to it, is in a virtual environment's `bin`. */
bool python_is_in_environment(const Found *program);

/* Shows the virtual environment that a program is in, or is linked from, and the Python that it is
 * based on. False if there is none. */
bool python_show_environment(Finder *finder, const Found *program);

/* Shows the environment in a project's .venv or venv. False if there is none. */
bool python_show_project_environment(Finder *finder, const Found *project);

/* For an interpreter outside any virtual environment: shows the user's own packages, and the
 * editable install, if any, that provides the finder's module. */
void python_show_packages(Finder *finder, const Found *interpreter);

/* Sets the finder's module from a script that an installer made for an entry point. */
void python_note_entry_script(Finder *finder, const Found *script);
