/* Debugging a case that a worker serves. */
#pragma once

#include "daemon/runner/debug/tool.h"

/* Runs the tool on the worker, and takes each worker that it starts through the case. Sets `*status` to the
 * tool's. */
bool calls_debug(Attempt *attempt, const PlacedVariant *placed, const Tool *tool, int *status,
                 GError **error);
