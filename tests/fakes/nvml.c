/* A scripted libnvidia-ml.so.1. Like a driver of CUDA 12's time it lacks the newest functions, and like a
 * consumer card it cannot say whether it has ECC. */
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>
#include <stdint.h>
#include <time.h>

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
nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned size) { snprintf(version, size, "580.65.06"); host_read(0, "driver", version, size); return NVML_SUCCESS; }
nvmlReturn_t nvmlSystemGetCudaDriverVersion_v2(int *version) { return ANSWER(version, (int)host_number(0, "cuda", 13000)); }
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

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t *values)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    bool capped = host_has(gpu_of(device), "capped");
    values->nvmlReturn = values->fieldId == NVML_FI_DEV_CLOCKS_EVENT_REASON_SW_POWER_CAP
                             ? NVML_SUCCESS
                             : NVML_ERROR_NOT_SUPPORTED;
    values->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
    values->value.ullVal =
        capped ? (unsigned long long)now.tv_sec * 1000000000 + (unsigned long long)now.tv_nsec : 0;
    return NVML_SUCCESS;
}

typedef struct {
    unsigned pid;
    char name[64], kind[16];
} Foreign;

/* Inside a container, the driver reports the ids that processes have on the host. */
static unsigned reported_id(int gpu, unsigned pid)
{
    return pid + (host_has(gpu, "container") ? 5000000 : 0);
}

static Foreign read_foreign(int gpu)
{
    char text[128] = "0", *rest;
    host_read(gpu, "foreign", text, sizeof text);
    Foreign foreign = { .pid = (unsigned)strtoul(text, &rest, 10) };
    (void)sscanf(rest, "%63s %15s", foreign.name, foreign.kind);
    return foreign;
}

/* Under MIG, only an instance's handle gives an ordinary user its processes. */
static nvmlReturn_t list(nvmlDevice_t device, const char *wanted, unsigned *count, nvmlProcessInfo_t *entries)
{
    int gpu = gpu_of(device);
    Foreign foreign = read_foreign(gpu);
    bool is_compute = strcmp(foreign.kind, "graphics") != 0 && strcmp(foreign.kind, "mps") != 0;
    if (host_has(gpu, "mig") && !is_instance(device))
        return NVML_ERROR_NO_PERMISSION;
    HostProcess processes[HOST_MAX_PROCESSES];
    unsigned found =
        host_has(gpu, "unlisted") ? 0 : host_processes(gpu, !*wanted && host_has(gpu, "linger"), processes);
    if (found > *count)
        return NVML_ERROR_INSUFFICIENT_SIZE;
    *count = 0;
    for (unsigned i = 0; i < found; i++) {
        const char *kind = processes[i].pid == foreign.pid && !is_compute ? foreign.kind : "";
        if (strcmp(kind, wanted) == 0)
            entries[(*count)++] =
                (nvmlProcessInfo_t){ .pid = reported_id(gpu, processes[i].pid),
                                     .usedGpuMemory = processes[i].pid == foreign.pid ? 1ULL << 30 : ~0ULL };
    }
    return NVML_SUCCESS;
}

/* clang-format off */
nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_t *entries) { return list(device, "", count, entries); }
nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v3(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_t *entries) { return list(device, "graphics", count, entries); }
nvmlReturn_t nvmlDeviceGetMPSComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_t *entries) { return list(device, "mps", count, entries); }
/* clang-format on */

nvmlReturn_t nvmlSystemGetProcessName(unsigned pid, char *name, unsigned size)
{
    for (int gpu = 0; host_has(gpu, ""); gpu++) {
        Foreign foreign = read_foreign(gpu);
        if (reported_id(gpu, foreign.pid) == pid && *foreign.name) {
            snprintf(name, size, "/usr/bin/%s --token private", foreign.name);
            return NVML_SUCCESS;
        }
    }
    return NVML_ERROR_NOT_FOUND;
}

/* Every process works, except a foreign one that is idle. */
nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device, nvmlProcessUtilizationSample_t *samples,
                                             unsigned *count, unsigned long long since_us)
{
    int gpu = gpu_of(device);
    if (host_has(gpu, "blind") || host_has(gpu, "mig"))
        return NVML_ERROR_NOT_SUPPORTED;
    Foreign foreign = read_foreign(gpu);
    HostProcess processes[HOST_MAX_PROCESSES];
    unsigned found = host_processes(gpu, false, processes);
    *count = 0;
    for (unsigned i = 0; i < found; i++)
        if (processes[i].pid != foreign.pid || strcmp(foreign.kind, "idle") != 0)
            samples[(*count)++] = (nvmlProcessUtilizationSample_t){ .pid = reported_id(gpu, processes[i].pid),
                                                                    .timeStamp = since_us + 1,
                                                                    .smUtil = 60 };
    return *count ? NVML_SUCCESS : NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *rates)
{
    int gpu = gpu_of(device);
    HostProcess processes[HOST_MAX_PROCESSES];
    unsigned idle = strcmp(read_foreign(gpu).kind, "idle") == 0;
    *rates = (nvmlUtilization_t){ .gpu = host_processes(gpu, false, processes) > idle ? 60 : 0 };
    return host_has(gpu, "mig") ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
}
