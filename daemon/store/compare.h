/* A report on two stored jobs. */
#pragma once

#include "daemon/store/store.h"
#include "schema/util/json.h"

/* Answers a `compare` request. Jobs that are unlike in a way that it does not allow are an ERROR_INPUT. */
json_t *compare_jobs(Store *store, const json_t *request, GError **error);
