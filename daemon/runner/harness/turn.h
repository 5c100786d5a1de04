/* A turn: one run of a suite on one variant, alone on the device. */
#pragma once

#include "daemon/runner/harness/suite.h"
#include "daemon/runner/watch/watch.h"
#include "daemon/runner/workloads/launch.h"

typedef struct {
    const Suite *suite;
    const PlacedVariant *placed;
    const Purpose *purpose;
    uint32_t round; /* from 1; 0 for a pass, which is not timed */
    Watch *watch;
} Turn;

/* Runs the harness, and again while the GPU is disturbed. A crash, a hang or an exit status other than 0 is a
 * CASE_ERROR. Nothing that it started is left running. */
bool turn_take(const Turn *turn, int64_t *took_ns, GError **error);
/* $MATRIX_OUTPUT, which is the same for every turn, in a folder that each turn finds empty. */
char *turn_output_path(const Attempt *attempt);
/* Copies to the job's log what the latest turn printed, unless it went there in the first place. */
void turn_show_log(const Turn *turn);
