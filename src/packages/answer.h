#pragma once

#include "base/error.h"

/* Answers the requests on standard input with `failure`, after a short wait for the first. */
void answer_client(const Error *failure);
