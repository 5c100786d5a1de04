/* A job's folder, as matrix-run finds it. */
#pragma once

#include "daemon/config.h"
#include "daemon/store/jobs.h"

/* Where a shard works. For the first, and for a local job, that is the job's own folder. */
char *folder_of(const Config *config, int64_t job, int64_t shard);
/* The whole of a job's submission, given the form that the database has. */
Submission *folder_submission(const Config *config, int64_t job, const Submission *published, GError **error);
Spec *folder_spec(const Config *config, int64_t job, const Submission *published, GError **error);
/* What is masked in all that the job writes, once its folder has been prepared. */
Secrets *folder_secrets(const Config *config, int64_t job);
/* The last lines of a shard's log, masked. */
char *folder_log_tail(const Config *config, int64_t job, int64_t shard);
/* Writes job.json for a stage on this host. `gpu` is the leased one's UUID, or NULL. */
bool folder_prepare(const Config *config, const Job *job, const Submission *submission, const char *gpu,
                    GError **error);
/* Makes a shard's folder, with links to what the job's has. */
bool folder_prepare_shard(const Config *config, const Job *job, const Submission *submission, int64_t shard,
                          int64_t shards, GError **error);
/* Appends what a shard logged and traced to the job's own files. */
void folder_merge_shard(const Config *config, int64_t job, int64_t shard);
/* Before an attempt: removes what nodes wrote for one that a restored database does not know of. */
void folder_forget_shards(const Config *config, const Job *job);
/* The highest id that has a folder, or 0. */
int64_t folder_last_job(const Config *config);
