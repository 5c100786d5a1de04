/* A running matrix-run: one stage of one job. */
#pragma once

#include <uv.h>

#include "daemon/config.h"
#include "daemon/executors/leases.h"
#include "daemon/store/jobs.h"

typedef struct Stage Stage;

typedef struct {
    uv_loop_t *loop;
    const Config *config;
    int lock_fd; /* inherited, and so held until the stage's last process is gone */
    void (*on_gone)(void *data);
    void *data;
} StageHost;

/* Starts the stage that the job's state names. Takes `lease`, which is NULL for a build. */
Stage *stage_start(const StageHost *host, const Job *job, const Submission *published, Lease *lease,
                   GError **error);
void stage_free(Stage *stage);

const Job *stage_job(const Stage *stage);
/* Whether a build is loading the CPUs, or a measurement needs them quiet. */
bool stage_is_busy(const Stage *stage);
/* Asks the runner to end its tree. */
void stage_stop(Stage *stage);
void stage_suspend(Stage *stage, bool suspended);
/* Whether the runner and everything that it started have ended. */
bool stage_is_gone(const Stage *stage);
/* Whether they should have, some time ago. */
bool stage_lingers(const Stage *stage);
/* Whether the disk was full as it ended, so that what it says of the job cannot be trusted. */
bool stage_was_starved(const Stage *stage);

/* Stores the journal's next records and returns them; none once it has caught up. A damaged journal ends the
 * stage with that error. */
json_t *stage_ingest(Stage *stage, Store *store, GError **error);
/* The journal's `end` record, or NULL if there is none. */
const json_t *stage_ending(const Stage *stage);
/* How the runner ended, as a wait status. */
int stage_status(const Stage *stage);
