/* The trace files that a variant's processes write. */
#pragma once

#include "daemon/gpu/trace.h"
#include "daemon/runner/job/attempt.h"

char *traces_dir(const PlacedVariant *placed);
/* Gives the variant an empty folder, for a new process. */
bool traces_reset(const PlacedVariant *placed, GError **error);
/* Reads and empties the files, and records which CUPTI wrote them. */
Trace *traces_collect(const PlacedVariant *placed);
