/* A round's workers: one fresh process for each side that is still being timed. */
#pragma once

#include "daemon/runner/affinity.h"
#include "daemon/runner/watch.h"
#include "daemon/runner/worker.h"

typedef struct {
    Run *run;
    Watch *watch;
    GRand *random;
    Affinity affinity;
    double workload_ns; /* spent inside calls, in all rounds */
    bool pinned;
    bool has_threads; /* some worker has shown threads, which must not inherit a pin */
    Worker *workers[SPEC_MAX_VARIANTS];
} Crew;

void crew_init(Crew *crew, Run *run, Watch *watch);
void crew_clear(Crew *crew);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Crew, crew_clear)

/* Starts a worker for each wanted side, side by side and in random order. */
bool crew_start(Crew *crew, const bool *wanted, uint32_t round, GError **error);
/* Ends the workers and all that they started. */
void crew_stop(Crew *crew);
/* Whether something disturbed the GPU during the latest bout. */
Disturbance crew_check(Crew *crew);
/* Puts the workers and this process on one CPU, or lets them use all. */
void crew_pin(Crew *crew, bool pinned);
void crew_shuffle(Crew *crew, void **items, guint count);
