/* PATH: searching the caller's, and making the one inside. */
#pragma once

#include "plan/program/finder.h"

/* The absolute path of the program that a bare name stands for inside, with a version manager's
 * shim replaced by its tool. Its folder joins the PATH inside. `from` named it; NULL is the user.
 */
int search_program(Finder *finder, const Found *from, const char *name, Found *ret, Error *err);

/* The same for an absolute path. */
int search_program_at(Finder *finder, const Found *from, const char *path, Found *ret, Error *err);

/* Puts the folder of a program on the PATH inside, unless that is one of the system's. */
void search_add_folder_of(Finder *finder, const char *path);

/* Adds those of the caller's folders that can be seen inside, and then the system's. */
void search_finish(Finder *finder);
