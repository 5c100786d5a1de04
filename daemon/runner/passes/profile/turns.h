/* One round of one case: its variants take turns under the sampler. */
#pragma once

#include "daemon/runner/passes/profile/recorder.h"
#include "daemon/runner/passes/profile/subject.h"
#include "daemon/runner/passes/timing/worker_set.h"

typedef struct {
    WorkerSet *worker_set;
    Recorder *recorders[SPEC_MAX_VARIANTS]; /* by variant */
    GHashTable *symbols;
    int64_t deadline_ns;
} Profilers;

/* Adds a round to the subject. If it fails it adds nothing, and the workers can take no other case. */
bool turns_take(Profilers *profilers, Subject *subject, GError **error);
