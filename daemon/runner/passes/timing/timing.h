/* The timing pass: rounds of fresh processes, until every comparison is settled or the budget ends. */
#pragma once

#include "daemon/runner/job/case_result.h"
#include "daemon/runner/watch/watch.h"

/* Rounds that no worker serves: a harness's, whose first has already run, and only needs counting. */
typedef struct {
    /* Adds the round to each open result, or closes the result. */
    bool (*play)(void *data, uint32_t round, GError **error);
    double (*next_ns)(void *data); /* what one more would take */
    void *data;
    int64_t first_ns;
    double workload_ns;
} Rounds;

/* Times the results that verifying found sound, and journals each case as it ends. `own` may be NULL. */
bool timing_pass(Measurement *measurement, Watch *watch, const Rounds *own, GError **error);
/* Adds to the variant's `unmeasured` the reasons for the times that it may lack. */
void timing_list_unmeasured(const PlacedVariant *placed, GPtrArray *unmeasured);
