/* The compilers that a workload runs: whether it has any, their caches on disk, and counting their builds. */
#pragma once

#include "daemon/runner/workloads/launch.h"

/* Whether verifying has seen the variant load NVRTC, nvJitLink or Numba. It must come before the fence, which
 * empties the footprint. */
bool compilers_were_loaded(const PlacedVariant *placed);
/* Whether any variant's first calls may find on disk what an earlier process compiled. */
bool compilers_may_have_cached(const Attempt *attempt);

/* A Purpose's instrument: gives the process empty caches, and counts its builds. */
bool compilers_instrument(const PlacedVariant *placed, Launch *launch, GError **error);
/* The builds of the variant's latest such process, so far. */
double compilers_count_builds(const PlacedVariant *placed);
