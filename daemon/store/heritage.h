/* Which series a value joins. */
#pragma once

#include "daemon/store/store.h"
#include "daemon/store/subject.h"
#include "schema/metrics.h"

/* Adds the series if there is none. Its id, or -1 on failure. */
int64_t heritage_find_series(Store *store, const Subject *subject, const Figure *figure, GError **error);
