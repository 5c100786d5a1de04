/* The verify pass: finds the cases, calls each once on every variant, and compares the outcomes. */
#pragma once

#include "daemon/runner/job/case_result.h"

/* Returns the cases, with every result's parity set. */
GPtrArray *verify_pass(Attempt *attempt, GError **error);
