/* A job that Slurm measures: split into shards, and made one again once they have all ended. */
#pragma once

#include "daemon/executors/slurm/tracked_shard.h"

typedef struct ClusterJob ClusterJob;

/* It takes up the shards that an earlier daemon left. `wake` asks for cluster_job_advance(). */
ClusterJob *cluster_job_new(Stage *stage, void (*wake)(void *data), void *data);
void cluster_job_free(ClusterJob *job);

/* Does all that is due and needs no command of Slurm's, and at last ends the stage. `listings` are the
 * latest, or NULL. */
bool cluster_job_advance(ClusterJob *job, const GPtrArray *listings, GError **error);

/* Its TrackedShards; none until it has been split. */
const GPtrArray *cluster_job_shards(const ClusterJob *job);
/* The variables that its shards inherit, once one is prepared. */
char **cluster_job_environment(const ClusterJob *job);
/* Whether it is about to have a shard to submit. */
bool cluster_job_is_preparing(const ClusterJob *job);
/* What it waits for, or NULL. */
const char *cluster_job_why(const ClusterJob *job);
