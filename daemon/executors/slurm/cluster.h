/* The jobs that a Slurm cluster measures, from the end of their build on. */
#pragma once

#include <uv.h>

#include "daemon/executors/lifecycle.h"

typedef struct Cluster Cluster;

/* It takes up what an earlier daemon left, apart from jobs with ids up to `after`. `ended` is called when a
 * job ends. */
Cluster *cluster_new(uv_loop_t *loop, const Lifecycle *lifecycle, int64_t after, void (*ended)(void *data),
                     void *data);
/* Slurm's jobs go on, unless they are to be cancelled. It frees itself. */
void cluster_close(Cluster *cluster);

/* To be called when a job has begun to wait for it, or is to be cancelled. */
void cluster_wake(Cluster *cluster);
/* While paused, it submits nothing. */
void cluster_pause(Cluster *cluster, bool paused);
/* How many jobs Slurm has. */
int64_t cluster_count_running(const Cluster *cluster);
/* What a job is waiting for, or NULL. */
const char *cluster_explain(const Cluster *cluster, int64_t job);
