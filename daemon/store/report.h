/* A job's report, as `matrixctl report --format json` prints it. docs/reports.md describes the members. */
#pragma once

#include "daemon/store/store.h"

json_t *report_load(Store *store, int64_t job, bool with_samples, GError **error);
