/* A job's report as one page. */
#pragma once

#include "schema/report.h"

/* Cases get distributions if the report has samples. `plain` is the report as text, for readers without
 * scripts. */
void report_page_print(FILE *out, const Report *report, const char *plain);
