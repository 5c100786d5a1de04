/* A job's report, in any output format but JSON, which is printed as the daemon sent it. */
#pragma once

#include "client/lib/cli.h"
#include "schema/report.h"

typedef struct {
    Format format;
    bool all;            /* without it, a table or Markdown shows only the worst of very many cases */
    const char *columns; /* an axis whose values go side by side; NULL leaves that to the spec */
} ReportStyle;

/* HTML shows distributions only if the report has its samples. */
void render_report(FILE *out, const Report *report, const ReportStyle *style);
