/* Runs slices. A *batch* is the pieces that one process serves: one, unless start-up is dear. The variants
 * run a batch one straight after the other. */
#pragma once

#include "daemon/runner/harness/sliced.h"

typedef enum {
    STAGE_SURVEY, /* on every variant that has the piece; watched, logged, and with its files kept */
    STAGE_TRIAL,  /* where one of its cases can be timed */
    STAGE_ROUND,  /* where one is open */
} Stage;

/* Adds a slice of each piece to its variants' latest runs. A crash or a hang is narrowed down to its piece,
 * whose cases then have an error for their reading. */
bool batches_run(SlicedSuite *sliced, const GPtrArray *pieces, Stage stage, uint32_t round, GError **error);
/* The length below which a slice of each of so many pieces would save little, because start-up takes longer.
 */
int64_t batches_least_length_ns(const SlicedSuite *sliced, guint pieces);
