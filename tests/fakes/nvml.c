/* A scripted libnvidia-ml.so.1. Like a driver of CUDA 12's time it lacks the newest functions, and like a
 * consumer card it cannot say whether it has ECC. */
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>
#include <stdint.h>

#include "host.h"

static nvmlDevice_t handle(int gpu, bool instance)
{
    return (nvmlDevice_t)(intptr_t)(2 * (gpu + 1) + instance);
}

static int gpu_of(nvmlDevice_t device)
{
    return (int)(intptr_t)device / 2 - 1;
}

static bool is_instance(nvmlDevice_t device)
{
    return (intptr_t)device % 2;
}

#define ANSWER(target, value) (*(target) = (value), NVML_SUCCESS)

/* clang-format off */
nvmlReturn_t nvmlInit_v2(void) { return host_has(0, "") ? NVML_SUCCESS : NVML_ERROR_DRIVER_NOT_LOADED; }
nvmlReturn_t nvmlShutdown(void) { return NVML_SUCCESS; }
const char *nvmlErrorString(nvmlReturn_t result) { return result == NVML_ERROR_DRIVER_NOT_LOADED ? "Driver Not Loaded" : "Unknown Error"; }
nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned size) { snprintf(version, size, "580.65.06"); return NVML_SUCCESS; }
nvmlReturn_t nvmlSystemGetCudaDriverVersion_v2(int *version) { return ANSWER(version, 13000); }
nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device) { return ANSWER(device, handle((int)index, false)); }
nvmlReturn_t nvmlDeviceGetIndex(nvmlDevice_t device, unsigned *index) { return ANSWER(index, gpu_of(device)); }
nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned size) { host_uuid(gpu_of(device), is_instance(device), uuid, size); return NVML_SUCCESS; }
nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int *major, int *minor) { *major = 9; return ANSWER(minor, 0); }
nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory) { return ANSWER(memory, (nvmlMemory_t){ .total = host_memory_bytes(gpu_of(device)) }); }
nvmlReturn_t nvmlDeviceGetComputeMode(nvmlDevice_t device, nvmlComputeMode_t *mode) { return ANSWER(mode, host_number(gpu_of(device), "mode", NVML_COMPUTEMODE_DEFAULT)); }
nvmlReturn_t nvmlDeviceGetEccMode(nvmlDevice_t device, nvmlEnableState_t *current, nvmlEnableState_t *pending) { return NVML_ERROR_NOT_SUPPORTED; }
nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned *current, unsigned *pending) { return ANSWER(current, *pending = host_has(gpu_of(device), "mig")); }
nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned *count) { return ANSWER(count, 7); }
nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index, nvmlDevice_t *instance) { return index == 2 ? ANSWER(instance, handle(gpu_of(device), true)) : NVML_ERROR_NOT_FOUND; }
nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *mhz) { return ANSWER(mhz, type == NVML_CLOCK_SM ? 1410 : type == NVML_CLOCK_MEM ? 2619 : 1); }
nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *mhz) { return ANSWER(mhz, type == NVML_CLOCK_SM ? 1980 : 1); }
nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned *milliwatts) { return ANSWER(milliwatts, 71500); }
nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t device, unsigned *milliwatts) { return ANSWER(milliwatts, 700000); }
/* clang-format on */

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count)
{
    for (*count = 0; host_has((int)*count, ""); ++*count)
        continue;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *device)
{
    bool instance;
    int gpu = host_find(uuid, &instance);
    return gpu < 0 ? NVML_ERROR_NOT_FOUND : ANSWER(device, handle(gpu, instance));
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned size)
{
    char model[64] = "Scripted GPU";
    host_read(gpu_of(device), "model", model, sizeof model);
    snprintf(name, size, "%s%s", model, is_instance(device) ? " MIG 1g.10gb" : "");
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTemperatureV(nvmlDevice_t device, nvmlTemperature_t *reading)
{
    if (reading->version != nvmlTemperature_v1 || reading->sensorType != NVML_TEMPERATURE_GPU)
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    return ANSWER(&reading->temperature, 40 + gpu_of(device));
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device, unsigned long long *reasons)
{
    static unsigned long long readings;
    char text[64] = "0", *rest;
    host_read(gpu_of(device), "throttle", text, sizeof text);
    unsigned long long mask = strtoull(text, &rest, 0), limit = *rest ? strtoull(rest, NULL, 0) : ULLONG_MAX;
    return ANSWER(reasons, (readings++ < limit ? mask : 0) | nvmlClocksEventReasonApplicationsClocksSetting);
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *count,
                                                     nvmlProcessInfo_t *entries)
{
    HostProcess processes[HOST_MAX_PROCESSES];
    unsigned room = *count;
    if ((*count = host_processes(gpu_of(device), host_has(gpu_of(device), "linger"), processes)) > room)
        return NVML_ERROR_INSUFFICIENT_SIZE;
    /* Inside a container, the driver reports the ids that processes have on the host. */
    unsigned shift = host_has(gpu_of(device), "container") ? 5000000 : 0;
    for (unsigned i = 0; i < *count; i++)
        entries[i] = (nvmlProcessInfo_t){ .pid = processes[i].pid + shift, .usedGpuMemory = ~0ULL };
    return NVML_SUCCESS;
}
