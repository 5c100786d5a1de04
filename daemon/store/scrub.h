/* Masking secrets in rows that are already stored. */
#pragma once

#include "daemon/store/store.h"
#include "schema/secrets/secrets.h"
#include "schema/submission.h"

GPtrArray *scrub_schedule_names(Store *store, GError **error);
/* NULL if it cannot be read. */
Submission *scrub_schedule_submission(Store *store, const char *name);
/* Of its variants' builds. */
GPtrArray *scrub_build_keys(Store *store, int64_t job, GError **error);

/* Replaces the submission by `published`, which is NULL for a job that has none. */
bool scrub_job(Store *store, int64_t job, const Secrets *secrets, const Submission *published,
               GError **error);
/* Replaces digests that covered a secret by those that the job would get now, so that its series go on.
 * Series that then differ in nothing are joined. */
bool scrub_digests(Store *store, int64_t job, const Submission *whole, GError **error);
/* Also forgets the fingerprints of its runs. */
bool scrub_schedule(Store *store, const char *name, const Submission *published, GError **error);
bool scrub_runs(Store *store, const Secrets *secrets, GError **error);
/* Rewrites the database's files, whose free space still has what was masked or deleted. */
bool scrub_free_space(Store *store, GError **error);
