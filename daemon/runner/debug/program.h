/* Debugging a case of a command or a harness. */
#pragma once

#include "daemon/runner/debug/tool.h"

/* Runs the tool on the program, and sets `*status` to the tool's. */
bool program_debug(Attempt *attempt, const PlacedVariant *placed, const Tool *tool, int *status,
                   GError **error);
