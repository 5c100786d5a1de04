/* A round's workers: one fresh process for each side that is still being timed. */
#pragma once

#include "daemon/runner/process/affinity.h"
#include "daemon/runner/watch/watch.h"
#include "daemon/runner/workloads/worker.h"

typedef struct {
    Run *run;
    Watch *watch;
    GRand *random;
    Affinity affinity;
    double startup_ns, setup_ns, workload_ns; /* in all rounds: loading, set-up and warm-up, and calls */
    bool pinned;
    bool has_threads; /* some worker has shown threads, which must not inherit a pin */
    Worker *workers[SPEC_MAX_VARIANTS];
} Crew;

void crew_init(Crew *crew, Run *run, Watch *watch);
void crew_clear(Crew *crew);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Crew, crew_clear)

/* Starts a worker for each wanted side, in random order: side by side, unless run_is_in_turn(). */
bool crew_start(Crew *crew, const bool *wanted, uint32_t round, GError **error);
/* Fails if a worker has loaded other code than was verified. */
bool crew_confirm(const Crew *crew, GError **error);
/* Ends the workers and all that they started. */
void crew_stop(Crew *crew);
/* Whether some worker is on the GPU. */
bool crew_has_context(const Crew *crew);
/* Puts the workers and this process on one CPU, or lets them use all. */
void crew_pin(Crew *crew, bool pinned);
void crew_shuffle(Crew *crew, void **items, guint count);
