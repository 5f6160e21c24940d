#pragma once

/* Makes Jansson and libevent exit when they have no memory, as our own code does. */
void no_memory_make_fatal(void);
