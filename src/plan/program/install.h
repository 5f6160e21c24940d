/* Installed software: runtimes such as Node or a conda environment, and applications. */
#pragma once

#include "plan/program/finder.h"

/* Whether it is a runtime's prefix, lies in the program folders of one, or is a runtime that comes
 * as one file. A runtime is known by its layout, wherever it is and whoever installed it. */
bool install_is_runtime(const Finder *finder, const Found *found);

/* Shows the runtime around a file or folder. False if there is none. */
bool install_show_runtime(Finder *finder, const Found *found);

/* Shows the program folders beside a file's `bin`, or for the user's own command all of the
 * /opt/NAME around it. False if there is neither. */
bool install_show_application(Finder *finder, const Found *file, bool is_command);

/* Shows a prefix in one piece if it holds only software, and otherwise its program folders. */
void install_show_prefix(Finder *finder, const Found *prefix, const char *reason);
