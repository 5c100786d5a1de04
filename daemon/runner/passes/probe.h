/* The usual way for a pass to collect: a few warm calls in an instrumented worker. */
#pragma once

#include "daemon/runner/passes/pass.h"

/* Adds to the `figures` that the worker itself reported of a call. `last_of` is the case after its last call,
 * and otherwise NULL. */
typedef void (*CallReader)(const Probe *probe, GPtrArray *figures, CaseResult *last_of);

/* Sets the result's counters to the medians of the calls' figures. `read` may be NULL. */
bool probe_count(Probe *probe, CaseResult *case_result, VariantResult *result, CallReader read,
                 GError **error);
