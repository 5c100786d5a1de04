/* A job's report as one page. */
#pragma once

#include "schema/util/json.h"

/* Cases get distributions if the report has samples. `plain` is the report as text, for readers without
 * scripts. */
void report_page_print(FILE *out, const json_t *report, const char *plain);
