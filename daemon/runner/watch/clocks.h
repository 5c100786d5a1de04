/* The GPU's clocks, power and temperature while each variant works. */
#pragma once

#include "daemon/gpu/vendor.h"
#include "daemon/runner/job/attempt.h"

typedef struct Clocks Clocks;

Clocks *clocks_new(Attempt *attempt, const GpuVendor *vendor);
void clocks_free(Clocks *clocks);

/* A variant's work begins. */
void clocks_mark(Clocks *clocks);
/* The variant has been working since the last mark or sample. Returns the fault that slows the GPU, or NULL.
 */
const char *clocks_sample(Clocks *clocks, const PlacedVariant *placed);
/* Records each variant's medians in its environment. */
void clocks_record(const Clocks *clocks);
