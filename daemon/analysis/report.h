/* A job's report, as `matrixctl report --format json` prints it. docs/reports.md describes the members. */
#pragma once

#include "daemon/store/draft.h"

/* All of it that does not grow with the cases, and `unmeasured` for entries_load(). */
json_t *report_load_head(Store *store, int64_t job, GError **error);

/* Answers a `report` request. */
extern const Drafter report_drafter;
