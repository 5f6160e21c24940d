/* JSON Schemas (draft 7, which editors read) of the files, made from the table of options. */
#pragma once

#include "base/json.h"

json_t *schema_of_config(void);
json_t *schema_of_profile(void);
