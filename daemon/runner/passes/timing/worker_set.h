/* A round's workers: one fresh process for each variant that takes part in it. */
#pragma once

#include "daemon/runner/process/affinity.h"
#include "daemon/runner/watch/watch.h"
#include "daemon/runner/workloads/request.h"

typedef struct {
    Measurement *measurement;
    Attempt *attempt;
    Watch *watch;
    const Purpose *purpose;
    GRand *random;
    Affinity affinity;
    double startup_ns, setup_ns, workload_ns; /* in all rounds: loading, set-up and warm-up, and calls */
    bool pinned;
    bool has_served;  /* these workers have opened a case */
    bool has_threads; /* some worker has shown threads, which must not inherit a pin */
    Worker *workers[SPEC_MAX_VARIANTS];
} WorkerSet;

void worker_set_init(WorkerSet *worker_set, Measurement *measurement, Watch *watch, const Purpose *purpose);
void worker_set_clear(WorkerSet *worker_set);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WorkerSet, worker_set_clear)

/* Starts a worker for each wanted variant, in random order: side by side, unless attempt_is_in_turn(). */
bool worker_set_start(WorkerSet *worker_set, const bool *wanted, uint32_t round, GError **error);
/* Fails if a worker has loaded other code than was verified. */
bool worker_set_confirm(const WorkerSet *worker_set, GError **error);
/* Ends the workers and all that they started. */
void worker_set_stop(WorkerSet *worker_set);
/* Whether some worker is on the GPU. */
bool worker_set_has_context(const WorkerSet *worker_set);
/* Puts the workers and this process on one CPU, or lets them use all. */
void worker_set_pin(WorkerSet *worker_set, bool pinned);
void worker_set_shuffle(WorkerSet *worker_set, void **items, guint count);
