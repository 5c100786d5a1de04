/* Series, and the measurements that make them up. For the store's own files. */
#pragma once

#include "daemon/store/store.h"
#include "schema/util/json.h"

/* One case on one variant of a job. */
typedef struct {
    int64_t job, case_position, ordinal;
    const char *name, *case_name, *variant, *device, *workload, *method;
} Subject;

/* `value` is a number, or a string that says why there is none. `units` has {unit, better} for the metrics
 * that are not our own, and may be NULL. */
bool series_add_value(Store *store, const Subject *subject, const char *metric, const json_t *value,
                      const json_t *units, GError **error);
/* The same for each member of `metrics`. */
bool series_add_values(Store *store, const Subject *subject, json_t *metrics, const json_t *units,
                       GError **error);
