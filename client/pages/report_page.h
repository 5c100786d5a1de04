/* A job's report as one page. */
#pragma once

#include "schema/report.h"

/* Cases get distributions if the report has samples. `plain` is the report as text, for readers without
 * scripts. */
void report_page_print(FILE *out, const Report *report, const char *plain);
/* The same as a page of the site that has that title. */
char *report_page_for_site(const Report *report, const char *title, const char *stamp);
