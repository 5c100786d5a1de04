/* What a program that `ab`'s caller started would inherit. The job gets it in place of the daemon's. */
#pragma once

#include "schema/submission.h"

/* Sets the submission's `environment`, and its `process`: `cpus`, `stack_bytes` and `open_files`. A limit of
 * -1 is none. */
void caller_describe(Submission *submission);
