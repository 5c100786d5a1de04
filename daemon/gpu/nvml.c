/* nvml.h is not part of every toolkit, so functions are looked up by name and called by their documented
 * shapes. The scripted library in tests/fakes is built against the real header. */
#include "daemon/gpu/nvml.h"

#include <dlfcn.h>

enum { SUCCESS = 0, TOO_SMALL = 7, ABSENT = 13, TEXT_BYTES = 96, CLOCK_SM = 1, CLOCK_MEMORY = 2 };

struct Nvml {
    void *library;
};

/* Calls a function that takes these types of argument, or gives ABSENT if this driver lacks it. */
#define CALL(nvml, name, types, ...)                                                                         \
    (dlsym((nvml)->library, name) ? ((int(*) types)dlsym((nvml)->library, name))(__VA_ARGS__) : ABSENT)

static const char *explain(const Nvml *nvml, int result)
{
    const char *(*text)(int) = dlsym(nvml->library, "nvmlErrorString");
    return text ? text(result) : "unknown error";
}

Nvml *nvml_open(GError **error)
{
    Nvml nvml = { dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL) };
    if (!nvml.library)
        return fail_null(error, ERROR_FAILED, "no NVIDIA driver is installed (%s)", dlerror());
    int result = CALL(&nvml, "nvmlInit_v2", (void), );
    if (result != SUCCESS)
        return fail_null(error, ERROR_FAILED, "the NVIDIA driver does not answer (%s)",
                         explain(&nvml, result));
    return g_memdup2(&nvml, sizeof nvml);
}

void nvml_free(Nvml *nvml)
{
    if (nvml)
        (void)CALL(nvml, "nvmlShutdown", (void), );
    g_free(nvml);
}

static void *find(Nvml *nvml, const char *uuid)
{
    void *device = NULL;
    return CALL(nvml, "nvmlDeviceGetHandleByUUID", (const char *, void **), uuid, &device) == SUCCESS ? device
                                                                                                      : NULL;
}

static json_t *read_text(Nvml *nvml, const char *function, void *device)
{
    char text[TEXT_BYTES] = "";
    return json_text(
        CALL(nvml, function, (void *, char *, unsigned), device, text, sizeof text) == SUCCESS ? text : NULL);
}

static json_t *read_number(Nvml *nvml, const char *function, void *device, unsigned divisor)
{
    unsigned value = 0;
    return CALL(nvml, function, (void *, unsigned *), device, &value) == SUCCESS
               ? json_integer(value / divisor)
               : json_null();
}

static json_t *read_selected(Nvml *nvml, const char *function, void *device, int which)
{
    unsigned value = 0;
    return CALL(nvml, function, (void *, int, unsigned *), device, which, &value) == SUCCESS
               ? json_integer(value)
               : json_null();
}

static json_t *read_mode(Nvml *nvml, const char *function, void *device)
{
    unsigned current = 0, pending;
    return CALL(nvml, function, (void *, unsigned *, unsigned *), device, &current, &pending) == SUCCESS
               ? json_boolean(current)
               : json_null();
}

static json_t *read_temperature(Nvml *nvml, void *device)
{
    struct {
        unsigned version;
        int sensor, celsius;
    } reading = { .version = 0x0100000c };
    if (CALL(nvml, "nvmlDeviceGetTemperatureV", (void *, void *), device, &reading) == SUCCESS)
        return json_integer(reading.celsius);
    return read_selected(nvml, "nvmlDeviceGetTemperature", device, 0);
}

static void add_identity(Nvml *nvml, void *device, json_t *gpu)
{
    static const char *const modes[] = { "default", "exclusive", "prohibited", "exclusive" };
    char driver[TEXT_BYTES] = "";
    int cuda = 0, major = 0, minor = 0;
    unsigned mode = 0;
    unsigned long long memory[3] = { 0 };
    json_object_set_new(gpu, "index", read_number(nvml, "nvmlDeviceGetIndex", device, 1));
    json_object_set_new(gpu, "uuid", read_text(nvml, "nvmlDeviceGetUUID", device));
    json_object_set_new(gpu, "model", read_text(nvml, "nvmlDeviceGetName", device));
    bool known = CALL(nvml, "nvmlDeviceGetCudaComputeCapability", (void *, int *, int *), device, &major,
                      &minor) == SUCCESS;
    json_object_set_new(gpu, "arch", known ? json_sprintf("%d%d", major, minor) : json_null());
    known = CALL(nvml, "nvmlSystemGetDriverVersion", (char *, unsigned), driver, sizeof driver) == SUCCESS;
    json_set_text(gpu, "driver", known ? driver : NULL);
    known = CALL(nvml, "nvmlSystemGetCudaDriverVersion_v2", (int *), &cuda) == SUCCESS;
    json_object_set_new(gpu, "cuda_driver",
                        known ? json_sprintf("%d.%d", cuda / 1000, cuda % 1000 / 10) : json_null());
    known = CALL(nvml, "nvmlDeviceGetMemoryInfo", (void *, void *), device, memory) == SUCCESS;
    json_object_set_new(gpu, "memory_bytes", known ? json_integer((json_int_t)memory[0]) : json_null());
    known = CALL(nvml, "nvmlDeviceGetComputeMode", (void *, unsigned *), device, &mode) == SUCCESS &&
            mode < G_N_ELEMENTS(modes);
    json_set_text(gpu, "compute_mode", known ? modes[mode] : NULL);
    json_object_set_new(gpu, "ecc", read_mode(nvml, "nvmlDeviceGetEccMode", device));
    json_object_set_new(gpu, "mig", read_mode(nvml, "nvmlDeviceGetMigMode", device));
}

static void add_instances(Nvml *nvml, void *device, json_t *gpu)
{
    unsigned most = 0;
    (void)CALL(nvml, "nvmlDeviceGetMaxMigDeviceCount", (void *, unsigned *), device, &most);
    for (unsigned i = 0; i < most; i++) {
        void *instance = NULL;
        if (CALL(nvml, "nvmlDeviceGetMigDeviceHandleByIndex", (void *, unsigned, void **), device, i,
                 &instance) == SUCCESS)
            json_array_append_new(json_ensure_array(gpu, "instances"),
                                  json_pack("{so so}", "uuid", read_text(nvml, "nvmlDeviceGetUUID", instance),
                                            "model", read_text(nvml, "nvmlDeviceGetName", instance)));
    }
}

static json_t *list_processes(Nvml *nvml, void *device)
{
    /* Some drivers gave the third version's entries 32 bytes; the second's always have 24. */
    typedef struct {
        unsigned pid;
        unsigned long long memory_bytes;
        unsigned instances[2];
    } Entry;
    const char *function = dlsym(nvml->library, "nvmlDeviceGetComputeRunningProcesses_v2")
                               ? "nvmlDeviceGetComputeRunningProcesses_v2"
                               : "nvmlDeviceGetComputeRunningProcesses_v3";
    unsigned count = 16;
    for (int attempt = 0; device && attempt < 5; attempt++) {
        count += 16;
        g_autofree Entry *entries = g_new0(Entry, 2 * (size_t)count);
        int result = CALL(nvml, function, (void *, unsigned *, void *), device, &count, entries);
        if (result == TOO_SMALL)
            continue;
        json_t *pids = result == SUCCESS ? json_array() : json_null();
        for (unsigned i = 0; result == SUCCESS && i < count; i++)
            json_array_append_new(pids, json_integer(entries[i].pid));
        return pids;
    }
    return json_null();
}

static const char *read_throttling(Nvml *nvml, void *device)
{
    unsigned long long reasons = 0;
    if (!device || (CALL(nvml, "nvmlDeviceGetCurrentClocksEventReasons", (void *, void *), device,
                         &reasons) != SUCCESS &&
                    CALL(nvml, "nvmlDeviceGetCurrentClocksThrottleReasons", (void *, void *), device,
                         &reasons) != SUCCESS))
        return NULL;
    /* The other bits are idleness and settings, not slowdowns. */
    return reasons & 0x60   ? "heat"
           : reasons & 0x88 ? "a hardware slowdown"
           : reasons & 0x04 ? "its power limit"
                            : NULL;
}

static json_t *describe(Nvml *nvml, void *device)
{
    json_t *gpu = json_object();
    add_identity(nvml, device, gpu);
    if (json_get_bool(gpu, "mig"))
        add_instances(nvml, device, gpu);
    json_object_set_new(gpu, "sm_clock_mhz", read_selected(nvml, "nvmlDeviceGetClockInfo", device, CLOCK_SM));
    json_object_set_new(gpu, "max_sm_clock_mhz",
                        read_selected(nvml, "nvmlDeviceGetMaxClockInfo", device, CLOCK_SM));
    json_object_set_new(gpu, "memory_clock_mhz",
                        read_selected(nvml, "nvmlDeviceGetClockInfo", device, CLOCK_MEMORY));
    json_object_set_new(gpu, "temperature_c", read_temperature(nvml, device));
    json_object_set_new(gpu, "power_w", read_number(nvml, "nvmlDeviceGetPowerUsage", device, 1000));
    json_object_set_new(gpu, "power_limit_w",
                        read_number(nvml, "nvmlDeviceGetEnforcedPowerLimit", device, 1000));
    json_set_text(gpu, "throttled_by", read_throttling(nvml, device));
    json_object_set_new(gpu, "processes", list_processes(nvml, device));
    return gpu;
}

json_t *nvml_list(Nvml *nvml, GError **error)
{
    unsigned count = 0;
    int result = CALL(nvml, "nvmlDeviceGetCount_v2", (unsigned *), &count);
    if (result != SUCCESS)
        return fail_null(error, ERROR_FAILED, "the NVIDIA driver cannot count its GPUs (%s)",
                         explain(nvml, result));
    json_t *gpus = json_array();
    for (unsigned i = 0; i < count; i++) {
        void *device = NULL;
        /* A GPU that is lost, or that this user may not open, is left out. */
        g_autoptr(json_t) gpu =
            CALL(nvml, "nvmlDeviceGetHandleByIndex_v2", (unsigned, void **), i, &device) == SUCCESS
                ? describe(nvml, device)
                : NULL;
        if (json_get_text(gpu, "uuid") && json_get_text(gpu, "model"))
            json_array_append(gpus, gpu);
    }
    return gpus;
}

json_t *nvml_describe(Nvml *nvml, const char *uuid)
{
    void *device = find(nvml, uuid);
    return device ? describe(nvml, device) : NULL;
}

json_t *nvml_processes(Nvml *nvml, const char *uuid)
{
    return list_processes(nvml, find(nvml, uuid));
}

const char *nvml_throttling(Nvml *nvml, const char *uuid)
{
    return read_throttling(nvml, find(nvml, uuid));
}
