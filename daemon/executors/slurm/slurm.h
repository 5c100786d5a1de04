/* Slurm's commands. Each can take many seconds: call them from the thread pool.
 *
 * A job's id is as `sbatch --parsable` prints it: a number, and ";CLUSTER" if it went to a named cluster. The
 * cluster "" is the one that Slurm's commands ask by default. */
#pragma once

#include "daemon/config.h"

/* Submits the job in `dir` under a unique name. Returns its id. **After a failure it may have been
 * submitted**, unless it is ERROR_INPUT: there is no sbatch. */
char *slurm_submit(const json_t *executor, char **inherited, const char *name, const char *dir,
                   GError **error);
/* Whether that failure may pass by itself. */
bool slurm_failure_is_passing(const char *message);
/* The clusters that a job may be on. Either argument may be NULL. It runs no command. */
GStrv slurm_clusters(const json_t *executor, const char *id);
/* An id as messages give it: "12", or "12 of cluster far". */
char *slurm_show_id(const char *id);
/* This user's jobs that a cluster remembers, by name: {id, state, nodes, reason, dir}. Of two with one name,
 * one that is not over. It gives up once `abandon_fd` can be read. */
json_t *slurm_list(const char *cluster, int abandon_fd, GError **error);
/* By `listed_id` if a listing has just shown it. If that is NULL, by name on each of `clusters`. */
bool slurm_cancel(const char *name, const char *listed_id, char **clusters, GError **error);
/* A state that is not known counts as not over. */
bool slurm_state_is_final(const char *state);
