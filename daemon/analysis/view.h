/* One variant of a stored job, as a comparison sees it. */
#pragma once

#include "daemon/analysis/stored_job.h"

typedef struct {
    const StoredJob *job;
    const ReportVariant *variant;
    const char *metric; /* that is compared */
    bool is_chosen;     /* the user named that metric */
    bool is_gated;      /* or else it is the baseline, whose values are in every other's rows */
} View;

/* `gated` names the job's gated variants. A NULL `metric` is the job's own. The view borrows its arguments.
 */
bool view_init(View *view, const StoredJob *job, const GPtrArray *gated, const char *name, const char *metric,
               GError **error);
/* A page of its CasePositions, from `first` on. */
GPtrArray *view_cases(const View *view, int64_t first, GError **error);
/* The row that has its values for one of those. */
ReportRow *view_load_row(const View *view, int64_t position, bool with_samples, GError **error);

/* A NULL `row` is a case that it lacks. */
Parity view_parity(const View *view, const ReportRow *row);
double view_value(const View *view, const Reading *reading);
/* The spread from process to process; NaN unless there were several. */
double view_spread(const View *view, const ReportRow *row);
/* That, or else what the tool says of its own samples. */
double view_noise(const View *view, const ReportRow *row);
/* The metric that the row, which may be NULL, is compared by. */
const char *view_metric(const View *view, const ReportRow *row);
