/* The folders of a job's shards. All of this is for errands. */
#pragma once

#include "daemon/executors/folder.h"

/* Removes what nodes wrote for an attempt that a restored database does not know of. */
void shard_folders_forget(const Config *config, const Job *job);
/* Makes a shard's folder, with links to what the job's has. */
bool shard_folders_prepare(const Config *config, const Job *job, Submission *submission, int64_t shard,
                           int64_t shards, GError **error);
/* Appends what the shards logged and traced to the job's own files. */
void shard_folders_merge(const Config *config, int64_t job, int64_t shards);
