/* What a leg's first call says of its parity. */
#pragma once

#include "daemon/runner/job/case_result.h"

/* Sets the leg's parity from the outcome at `path` and its worker's remarks. A mismatch that the reference's
 * own unsteadiness might account for is left as the leg's dispute. The reference and the baseline must go
 * first. */
bool judge_first_call(Trial *trial, Leg *leg, const char *path, const json_t *remarks, GError **error);
