/* Which commits a backfill need not measure. */
#pragma once

#include "daemon/store/store.h"
#include "schema/backfill.h"

/* MeasuringJobs: the latest few, newest first. */
GPtrArray *backfills_find_measuring(Store *store, const MeasuredRequest *request, GError **error);
