/* The makers of GPUs that matrixd knows. */
#pragma once

#include "daemon/gpu/vendor.h"

/* It ends with NULL. */
extern const GpuVendor *const gpu_vendors[];

/* That of a job's GPUs. Where they are not named, or name none, it is the first. */
const GpuVendor *gpu_vendor_of(const GpuChoice *gpus);
/* Whether this process's environment says which GPUs it may use. */
bool gpu_vendors_limit_visibility(void);
