/* What comes with a script: its package or project, or else the sources beside it. */
#pragma once

#include "plan/program/finder.h"
#include "plan/program/language.h"

/* Shows what surrounds a script. The caller shows the script itself, and the links to it. */
void script_show(Finder *finder, const Found *script, Language language, bool is_command);

/* Shows the nearest project at or above the real path `start`, with what it depends on, and sets
 * `ret` to it. `from` led there. False if there is none that may be shown. */
bool script_show_project(Finder *finder, const Found *from, const char *start, Language language,
                         Found *ret);
