/* Totals of what this daemon has done, for `metrics`. They only grow, and last through restarts. */
#pragma once

#include "daemon/store/store.h"
#include "schema/record.h"

/* Each is kept by a subject and a kind. */
typedef enum {
    COUNTER_JOBS,      /* an executor, and a gate, "failed" or "cancelled" */
    COUNTER_LEASED_NS, /* a device, and "job" or "hold" */
    COUNTER_BEFORE,    /* a device, and the outcome of a command before its lease */
    COUNTER_AFTER,     /* the same, after it */
} CounterName;
static const char *const counter_names[] = { "jobs", "leased_ns", "before", "after", NULL };

#define COUNTER(X)                                                                                           \
    X(WORD, name, CounterName, counter_names, COUNTER_JOBS) X(TEXT, subject) X(TEXT, kind) X(INT, value)
DECLARE_RECORD(Counter, counter, COUNTER)

bool counters_add(Store *store, CounterName name, const char *subject, const char *kind, int64_t amount,
                  GError **error);
/* Counts a job that has just ended, within the transaction that ends it. A backfill's old commits say
 * nothing of the host, and are left out. */
bool counters_add_job(Store *store, int64_t job, GError **error);

/* All Counters. */
GPtrArray *counters_list(Store *store, GError **error);
/* Its value in such a list, or 0. */
int64_t counters_find(const GPtrArray *counters, CounterName name, const char *subject, const char *kind);
