/* History: measured values, newest first, read a page at a time. */
#pragma once

#include "daemon/store/store.h"

typedef struct Results Results;

/* `filter` is a `results` request. The store must outlive the query. */
Results *results_open(Store *store, const json_t *filter, GError **error);
/* Up to `count` more rows; fewer only at the end. */
json_t *results_next(Results *results, size_t count, GError **error);
void results_free(Results *results);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Results, results_free)
