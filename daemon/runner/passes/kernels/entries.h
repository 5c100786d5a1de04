/* A match as the report has it. */
#pragma once

#include "daemon/runner/passes/kernels/matches.h"

KernelChange *entry_new(const Match *match, const char *variant);
/* Notes the functions and variables that differ, and returns whether any does. */
bool entries_note_others(const GPtrArray *matches, GPtrArray *notes);
