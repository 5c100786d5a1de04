/* The verify pass: finds the cases, calls each once on every side, and compares the outcomes. */
#pragma once

#include "daemon/runner/job/case_result.h"

/* Returns the trials, with every leg's parity set. */
GPtrArray *verify_pass(Run *run, GError **error);
