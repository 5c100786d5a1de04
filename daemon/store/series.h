/* Series, and the measurements that make them up. For the store's own files. */
#pragma once

#include "daemon/store/store.h"
#include "schema/util/json.h"

/* One case on one variant of a job. */
typedef struct {
    int64_t job, case_position, ordinal;
    const char *name, *case_name, *variant, *device, *workload, *method;
} Subject;

/* `metrics` has a number for each, or a string that says why there is none. `units` has {unit, better} for
 * those that are not our own, and may be NULL. */
bool series_add_values(Store *store, const Subject *subject, json_t *metrics, const json_t *units,
                       GError **error);
