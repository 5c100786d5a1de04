/* Runs a stage under its supervisor, between the journal's `start` and `end` records. These return an exit
 * status, in each of the stage's three processes. */
#pragma once

#include "daemon/runner/job/attempt.h"

/* `name` is "build" or "measure". With a `refusal`, the stage fails at once for that reason. */
int stage_run(Attempt *attempt, const char *name, const char *refusal, int control_fd);
/* Measures on a cluster's node, after building there if the job asks for that. */
int stage_run_on_node(Attempt *attempt);
