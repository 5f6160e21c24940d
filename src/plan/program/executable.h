/* Following an executable file to everything that the kernel and its interpreters will ask for. */
#pragma once

#include "plan/program/finder.h"

/* For a command that the user named. A script brings its project. */
int executable_show_command(Finder *finder, const Found *command, Error *err);

/* For a program on PATH that the server is likely to start. Its absence is no error.
 * `from` named it, or is NULL. */
void executable_show_helper(Finder *finder, const Found *from, const char *name);

/* For an interpreter that a file named, where the server may do without it. */
void executable_show_optional(Finder *finder, const Found *from, const char *path);
