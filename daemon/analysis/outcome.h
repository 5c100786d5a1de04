/* How a schedule's run ends. */
#pragma once

#include "schema/report.h"
#include "schema/schedule.h"

/* `report` is that of the run's job, which has ended. Its rows need no readings, and it needs no summary. */
RunEnding *outcome_decide(const Report *report);
