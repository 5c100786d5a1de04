/* The trace files that a side's processes write. */
#pragma once

#include "daemon/gpu/trace.h"
#include "daemon/runner/job/attempt.h"

char *traces_dir(const Side *side);
/* Gives the side an empty folder, for a new process. */
bool traces_reset(const Side *side, GError **error);
/* Reads and empties the files, and records which CUPTI wrote them. */
Trace *traces_collect(const Side *side);
