/* What one variant's workload says that it could cover, and which cases reached each of those items. */
#pragma once

#include "schema/report.h"

typedef struct CoverageLog CoverageLog;

CoverageLog *coverage_log_new(void);
void coverage_log_free(CoverageLog *log);

/* Adds items that could be covered. `names` ends with NULL. */
void coverage_log_list(CoverageLog *log, const char *group, char **names);
/* Says which case is being verified, by where its parity will be, which must outlive the log. NULL is none.
 */
void coverage_log_set_case(CoverageLog *log, const Parity *parity);
/* Marks items as reached by that case, if there is one. */
void coverage_log_reach(CoverageLog *log, const char *group, char **names);

/* Adds a Coverage to `all` for each group. An item is covered if a case that reached it was compared with
 * something; if the variant is `alone` in its job, it is enough that the case ran. */
void coverage_log_report(const CoverageLog *log, const char *variant, const CoverageLog *baseline, bool alone,
                         GPtrArray *all);
