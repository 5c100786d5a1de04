/* What an agent does for a schedule that follows its spec. docs/nightly.md has the rules. */
#pragma once

#include "client/lib/link.h"
#include "client/lib/sources/committed_spec.h"
#include "schema/schedule.h"

/* The spec of a run that has no job yet. `added` is the one that its schedule stores. From now on, the
 * schedule's runs are at the times that it names. */
CommittedSpec *following_read(Link *link, const ScheduledRun *run, const Spec *added, GError **error);
/* The spec of the run's own job, or else of the last one since the schedule was added; or NULL. */
Spec *following_recall(Link *link, const ScheduledRun *run);
