/* On a GPU, a case's causes are kernels. They come from the traces that device_ns is read from. */
#pragma once

#include "daemon/gpu/trace.h"
#include "daemon/runner/job/case_result.h"

/* Takes in a traced block of so many calls. Rounds are numbered from 1. */
void kernel_times_add(VariantResult *result, uint32_t round, const Trace *trace, int64_t calls);
/* Appends to the `causes` of those results that measure.profile asks for. */
void kernel_times_blame(CaseResult *case_result);
