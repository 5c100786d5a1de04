/* One round of one case: its variants take turns under the sampler. */
#pragma once

#include "daemon/runner/passes/profile/recorder.h"
#include "daemon/runner/passes/profile/subject.h"
#include "daemon/runner/process/affinity.h"
#include "daemon/runner/workloads/worker.h"

/* By variant. */
typedef struct {
    Worker *workers[SPEC_MAX_VARIANTS];
    Recorder *recorders[SPEC_MAX_VARIANTS];
    GHashTable *symbols;
    Affinity affinity;
    int64_t deadline_ns;
} Profilers;

/* Adds a round to the subject. If it fails it adds nothing, and the workers can take no other case. */
bool turns_take(Profilers *profilers, Subject *subject, GError **error);
