/* A schedule's `notify` command, as docs/nightly.md describes it. */
#pragma once

#include "client/lib/link.h"
#include "schema/schedule.h"
#include "schema/spec/spec.h"

/* The run must have a job. `spec` may be NULL. */
bool notify_run(Link *link, const char *command, const Spec *spec, const ScheduledRun *run,
                RunOutcome outcome, GError **error);
