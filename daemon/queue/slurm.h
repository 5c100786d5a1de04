/* Slurm's commands. Each can take many seconds: call them from the thread pool. */
#pragma once

#include "daemon/config.h"

/* Submits the job in `dir` under a unique name. Returns its id. **After a failure it may have been
 * submitted**, unless it is ERROR_INPUT: there is no sbatch. */
char *slurm_submit(const Config *config, const json_t *executor, const char *name, const char *dir,
                   GError **error);
/* Whether that failure may pass by itself. */
bool slurm_failure_is_passing(const char *message);
/* This user's jobs that Slurm remembers, by name: {id, state, nodes, reason, dir}. Of two with one name, one
 * that is not over. It gives up once `abandon_fd` can be read. */
json_t *slurm_list(int abandon_fd, GError **error);
/* By `id` if a listing has just shown it, and by name if that is NULL. */
bool slurm_cancel(const char *name, const char *id, GError **error);
/* A state that is not known counts as not over. */
bool slurm_state_is_final(const char *state);
