/* matrix-run's end of the log that one variant's samplers write to. */
#pragma once

#include "daemon/runner/passes/profile/entries.h"
#include "daemon/runner/workloads/launch.h"

typedef struct Recorder Recorder;

/* For a process that writes to its variant's recorder, of which there is one at a time. */
extern const Purpose for_profiling;

Recorder *recorder_new(const PlacedVariant *placed, GError **error);
void recorder_free(Recorder *recorder);

/* Empties the log. */
void recorder_reset(Recorder *recorder, int64_t period_ns);
/* Reads what has been logged since. */
bool recorder_read(const Recorder *recorder, const EntryReader *reader, GError **error);
