/* Docker leaves a new named volume to root, so a server that is not root could not write it. */
#pragma once

#include "backend/container/fit.h"

/* Makes the writable volumes that do not exist yet, and gives them to the server's user. Adds the
 * names of all that were ever made so to `own`. Other volumes stay as they are. */
int volumes_prepare(const Engine *engine, const Fit *fit, const Image *image, StrList *own,
                    Error *err);
