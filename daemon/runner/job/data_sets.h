/* The spec's `data`: large inputs that a job reads where they lie. They are hashed before the build, when no
 * device is held, and must stay the same until the job ends. */
#pragma once

#include "daemon/runner/job/attempt.h"

/* For the build stage. */
bool data_sets_pin(Attempt *attempt, GError **error);
/* For the measuring stage: checks that they are as they were, records them, and sets the attempt's
 * `data_sha256`. Returns them for data_sets_confirm(). */
GPtrArray *data_sets_restore(Attempt *attempt, GError **error);
bool data_sets_confirm(Attempt *attempt, const GPtrArray *data_sets, GError **error);
/* Whether a path, spelled as a program opened it or with its links resolved, is in one. */
bool data_sets_hold(const Attempt *attempt, const char *path);
