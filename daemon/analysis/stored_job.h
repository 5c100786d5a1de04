/* A job as its report shows it, put together from the database a case at a time. */
#pragma once

#include "daemon/store/reports.h"

typedef struct {
    Store *store;
    Report *head; /* all of the report that does not follow from its cases */
    GPtrArray *unmeasured;
} StoredJob;

/* The store must outlive it. */
StoredJob *stored_job_load(Store *store, int64_t id, GError **error);
void stored_job_free(StoredJob *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StoredJob, stored_job_free)

/* Moves `*position` on to the first case from there, and returns its ReportRows: none, past the last. */
GPtrArray *stored_job_rows(const StoredJob *job, int64_t *position, bool with_samples, GError **error);
