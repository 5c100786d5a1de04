/* Counts a report's rows as they go by. */
#pragma once

#include "schema/report.h"

typedef struct Summary Summary;

Summary *summary_new(void);
void summary_free(Summary *summary);
void summary_add(Summary *summary, const ReportRow *row);
/* Call it once, after the last row. The result is borrowed. */
const ReportSummary *summary_finish(Summary *summary);
