/* The table of a report's cases. */
#pragma once

#include "client/render/table.h"
#include "schema/report.h"

/* How many cases were only skipped, or passed with no time and no remark; 0 if they are few enough to show.
 */
guint cases_count_folded(const Report *report);
/* The worst `limit` cases, worst first. Without `all`, it leaves out the folded ones and the lesser causes.
 */
Table *cases_table(const Report *report, size_t limit, bool all);
/* Every case, in the spec's order, with the values of `axis` side by side. NULL, with a warning, if some case
 * lacks that axis. */
Table *cases_side_by_side(const Report *report, const char *axis, bool all_causes);
/* Every case, in the spec's order, with the variants side by side: a line for the metric that its verdicts
 * are about, and one for each of `metrics`, which may be NULL. */
Table *cases_by_variant(const Report *report, const GPtrArray *metrics, bool all_causes);
/* "12 cases: 1 slower, 9 same; not measured: 1 failed parity, 1 skipped". */
char *cases_summary(const ReportSummary *summary);
