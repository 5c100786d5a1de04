#include "daemon/gpu/vendors.h"

extern const GpuVendor nvidia_vendor;

const GpuVendor *const gpu_vendors[] = { &nvidia_vendor, NULL };

const GpuVendor *gpu_vendor_of(const GpuChoice *gpus)
{
    for (const GpuVendor *const *vendor = gpu_vendors; gpus && *vendor; vendor++)
        if (streq((*vendor)->name, gpus->vendor))
            return *vendor;
    return gpu_vendors[0];
}

bool gpu_vendors_limit_visibility(void)
{
    for (const GpuVendor *const *vendor = gpu_vendors; *vendor; vendor++)
        if (g_getenv((*vendor)->visible_variable))
            return true;
    return false;
}
