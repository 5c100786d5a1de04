/* Slurm's commands. Each can take many seconds: call them from an errand. None touches a job's folder.
 *
 * A job's id is as `sbatch --parsable` prints it: a number, and ";CLUSTER" if it went to a named cluster. The
 * cluster "" is the one that Slurm's commands ask by default. */
#pragma once

#include "daemon/executors/slurm/settings.h"

#define SLURM_ERROR g_quark_from_static_string("slurm-error")
typedef enum { SLURM_MISSING /* from PATH */, SLURM_PASSING /* by itself */, SLURM_REFUSED } SlurmError;

/* The last three are over. A state that is not known counts as active. */
typedef enum { SLURM_PENDING, SLURM_ACTIVE, SLURM_COMPLETED, SLURM_CANCELLED, SLURM_FAILED } SlurmPhase;

/* A line of a listing, in a GRcBox. */
typedef struct {
    char *id;
    const char *state, *nodes, *dir;
    const char *reason; /* or NULL */
    SlurmPhase phase;
    const char *fate; /* what to say of it, if it is over and has left no result */
    GStrv fields;
} SlurmJob;
void slurm_job_release(void *job);

/* This user's jobs that a cluster remembers. */
typedef struct {
    char *cluster;
    GHashTable *jobs; /* by name; of two with one name, one that is not over */
    GError *error;    /* why it could not be asked */
} SlurmListing;
void slurm_listing_free(void *listing);

/* Submits the job in `dir` under a unique name, and returns its id. `scratch` is a folder of this host's.
 * With `is_nice`, it goes behind the cluster's other jobs.
 * **After a failure it may have been submitted**, unless that is SLURM_MISSING. */
char *slurm_submit(const SlurmSettings *settings, char **inherited, const char *name, const char *dir,
                   const char *scratch, bool is_nice, GError **error);
/* It gives up once `abandon_fd` can be read. */
SlurmListing *slurm_list(const char *cluster, int abandon_fd);
/* By `listed_id` if a listing has just shown it. If that is NULL, by name on each of `clusters`. */
bool slurm_cancel(const char *name, const char *listed_id, char **clusters);

/* These run no command. */

/* The clusters that a job may be on. Either argument may be NULL. */
GStrv slurm_clusters(const SlurmSettings *settings, const char *id);
/* An id as messages give it: "12", or "12 of cluster far". */
char *slurm_show_id(const char *id);
