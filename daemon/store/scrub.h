/* Masking secrets in rows that are already stored. */
#pragma once

#include "daemon/store/store.h"
#include "schema/secrets/secrets.h"
#include "schema/submission.h"

/* Up to a page of the jobs with ids above `after`: {id, submission, environment, build_keys}. */
json_t *scrub_list_jobs(Store *store, int64_t after, GError **error);
/* {name, submission} */
json_t *scrub_list_schedules(Store *store, GError **error);

/* Replaces the submission by `published`, which is NULL for a job that has none. */
bool scrub_job(Store *store, int64_t job, const Secrets *secrets, const Submission *published,
               GError **error);
/* These replace digests that covered a secret. Series that then differ in nothing are joined. */
bool scrub_spec_digest(Store *store, int64_t job, const char *digest, GError **error);
bool scrub_workload_digest(Store *store, int64_t job, const char *variant, const char *digest,
                           GError **error);
/* Also forgets the fingerprints of its runs. */
bool scrub_schedule(Store *store, const char *name, const Submission *published, GError **error);
bool scrub_runs(Store *store, const Secrets *secrets, GError **error);
/* Rewrites the database's files, whose free space still has what was masked or deleted. */
bool scrub_free_space(Store *store, GError **error);
