/* A running matrix-run, and the tree of processes under it. It wakes the queue when its state changes. */
#pragma once

#include "daemon/executors/executor.h"

typedef struct Runner Runner;

typedef struct {
    bool is_stopping;
    char *fate;       /* how it ended, once it has */
    bool was_starved; /* the disk was full then */
    int64_t gone_ns;  /* since when everything that it started is known to have ended too; or 0 */
} RunnerState;

/* Starts it in the job's folder, which has been prepared. It inherits `lock_fd`, and its GPU's lock. */
Runner *runner_start(const Stage *stage, const Submission *submission, int lock_fd, GError **error);
void runner_free(Runner *runner);

const RunnerState *runner_state(Runner *runner);
/* Asks it to end its tree. */
void runner_stop(Runner *runner);
/* Ends its tree without its help. */
void runner_kill(Runner *runner);
void runner_suspend(Runner *runner, bool suspended);
