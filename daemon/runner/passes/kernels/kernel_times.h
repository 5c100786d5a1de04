#pragma once

#include "daemon/gpu/trace.h"
#include "daemon/runner/job/case_result.h"

void kernel_times_add(VariantResult *result, uint32_t round, const Trace *trace, int64_t calls);
void kernel_times_blame(CaseResult *case_result);
