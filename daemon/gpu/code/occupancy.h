#pragma once

#include "schema/util/base.h"

/* The share of a multiprocessor's warps that blocks of a kernel can fill, without dynamic shared memory; NaN
 * for an architecture that is not known. */
double occupancy_of(int sm, int64_t registers, int64_t shared_bytes, int64_t block_threads);
