/* A job's folder, as matrix-run finds it. That of an executor's job is a link to a shared file system, so all
 * but folder_of() and folder_last_job() are for errands. */
#pragma once

#include "daemon/config.h"
#include "daemon/store/jobs.h"

#define FOLDER_STALLED "the file system of its executor's work_dir does not answer"

/* Where a shard works. For the first, and for a local job, that is the job's own folder. */
char *folder_of(const Config *config, int64_t job, int64_t shard);
/* The highest id that has a folder, or 0. */
int64_t folder_last_job(const Config *config);

/* The whole of a job's submission, given the form that the database has. */
Submission *folder_submission(const Config *config, int64_t job, const Submission *published, GError **error);
/* What is masked in all that the job writes, once its folder has been prepared. */
Secrets *folder_secrets(const Config *config, int64_t job);
/* The last lines of a shard's log, masked. */
char *folder_log_tail(const Config *config, int64_t job, int64_t shard);
/* Writes JOB_DESCRIPTION for a stage. `description` has the submission, and what depends on where the stage
 * runs. It borrows what it points to. */
bool folder_describe(const Config *config, const Job *job, JobDescription description, GError **error);
