/* nvml.h is not part of every toolkit, so functions are looked up by name and called by their documented
 * shapes. The scripted library in tests/fakes is built against the real header. */
#include "daemon/gpu/nvidia/nvml.h"

#include <dlfcn.h>
#include <math.h>

enum {
    SUCCESS = 0,
    NOT_FOUND = 6,
    ABSENT = 13,
    TEXT_BYTES = 96,
    MOST_PROCESSES = 1024,
    CLOCK_SM = 1,
    CLOCK_MEMORY = 2
};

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

/* Appends to `tenants` those of one of the driver's lists that it lacks. Returns whether the list was read.
 */
static bool add_listed(Nvml *nvml, void *device, const char *kind, json_t *tenants)
{
    /* Some drivers gave the third version's entries 32 bytes; the second's always have 24. */
    typedef struct {
        unsigned pid;
        unsigned long long memory_bytes;
        unsigned instances[2];
    } Entry;
    g_autofree char *function = g_strdup_printf("nvmlDeviceGet%sRunningProcesses_v2", kind);
    if (!dlsym(nvml->library, function))
        function[strlen(function) - 1] = '3';
    g_autofree Entry *entries = g_new0(Entry, 2 * (size_t)MOST_PROCESSES);
    unsigned count = MOST_PROCESSES;
    if (CALL(nvml, function, (void *, unsigned *, void *), device, &count, entries) != SUCCESS)
        return false;
    for (const Entry *entry = entries; entry < entries + count; entry++) {
        g_autofree char *key = g_strdup_printf("%u", entry->pid);
        if (json_object_get(tenants, key))
            continue;
        json_t *tenant = json_pack("{sI ss}", "pid", (json_int_t)entry->pid, "list", kind);
        if (entry->memory_bytes < INT64_MAX)
            json_set_int(tenant, "memory_bytes", (int64_t)entry->memory_bytes);
        json_object_set_new(tenants, key, tenant);
    }
    return true;
}

/* The program's name alone: some drivers add its arguments, which may be private. */
static json_t *read_process_name(Nvml *nvml, unsigned pid)
{
    char text[1024] = "";
    if (CALL(nvml, "nvmlSystemGetProcessName", (unsigned, char *, unsigned), pid, text, sizeof text - 1) !=
        SUCCESS)
        return json_null();
    text[strcspn(text, " ")] = '\0';
    const char *name = strrchr(text, '/') ? strrchr(text, '/') + 1 : text;
    return json_text(*name ? name : NULL);
}

static double read_busy_percent(Nvml *nvml, void *device)
{
    unsigned percent[2];
    if (!device || CALL(nvml, "nvmlDeviceGetUtilizationRates", (void *, void *), device, percent) != SUCCESS)
        return NAN;
    return percent[0];
}

/* The set of ids that have worked since then, or NULL if the driver cannot say. */
static json_t *read_workers(Nvml *nvml, void *device, int64_t since_us)
{
    /* A desktop that only blinks a cursor stays below this. */
    enum { WORKING_PERCENT = 5 };
    typedef struct {
        unsigned pid;
        unsigned long long time_us;
        unsigned sm_percent, memory_percent, codec_percent[2];
    } Sample;
    g_autofree Sample *samples = g_new0(Sample, MOST_PROCESSES);
    unsigned count = MOST_PROCESSES;
    int result =
        CALL(nvml, "nvmlDeviceGetProcessUtilization", (void *, void *, unsigned *, unsigned long long),
             device, samples, &count, (unsigned long long)since_us);
    if (result == NOT_FOUND)
        return json_object();
    if (result != SUCCESS)
        return read_busy_percent(nvml, device) < WORKING_PERCENT ? json_object() : NULL;
    json_t *ids = json_object();
    for (const Sample *sample = samples; sample < samples + count; sample++) {
        g_autofree char *key = g_strdup_printf("%u", sample->pid);
        if (MAX(sample->sm_percent, sample->memory_percent) >= WORKING_PERCENT)
            json_object_set_new(ids, key, json_true());
    }
    return ids;
}

/* An MPS server works only for its clients, and the driver does not say for which. So they are listed, and it
 * is not. */
static json_t *list_tenants(Nvml *nvml, void *device, int64_t since_us)
{
    g_autoptr(json_t) by_id = json_object();
    if (!device)
        return json_null();
    add_listed(nvml, device, "MPSCompute", by_id);
    if (!add_listed(nvml, device, "Compute", by_id))
        return json_null();
    add_listed(nvml, device, "Graphics", by_id);
    g_autoptr(json_t) workers = json_object_size(by_id) ? read_workers(nvml, device, since_us) : NULL;
    json_t *tenants = json_array(), *tenant;
    const char *id;
    json_object_foreach(by_id, id, tenant) {
        bool is_client = streq(json_get_text(tenant, "list"), "MPSCompute");
        bool known = workers && !(is_client && json_object_size(workers));
        json_object_set_new(tenant, "name", read_process_name(nvml, (unsigned)json_get_int(tenant, "pid")));
        json_object_set_new(tenant, "working",
                            known ? json_boolean(json_object_get(workers, id)) : json_null());
        json_object_set_new(tenant, "graphics",
                            json_boolean(streq(json_get_text(tenant, "list"), "Graphics")));
        json_object_del(tenant, "list");
        if (!streq(json_get_text(tenant, "name"), "nvidia-cuda-mps-server"))
            json_array_append(tenants, tenant);
    }
    return tenants;
}

static json_t *list_ids(const json_t *tenants)
{
    json_t *ids = json_is_array(tenants) ? json_array() : json_null();
    for (size_t i = 0; i < json_array_size(tenants); i++)
        json_array_append(ids, json_object_get(json_array_get(tenants, i), "pid"));
    return ids;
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
                                  json_pack("{so so so}", "uuid",
                                            read_text(nvml, "nvmlDeviceGetUUID", instance), "model",
                                            read_text(nvml, "nvmlDeviceGetName", instance), "tenants",
                                            list_tenants(nvml, instance, g_get_real_time() - NVML_IDLE_US)));
    }
}

/* The other bits are idleness and settings. */
enum { REASON_POWER_CAP = 0x04, REASONS_HEAT = 0x60, REASONS_HARDWARE = 0x88 };

static unsigned long long read_reasons(Nvml *nvml, void *device)
{
    unsigned long long reasons = 0;
    if (device &&
        CALL(nvml, "nvmlDeviceGetCurrentClocksEventReasons", (void *, void *), device, &reasons) != SUCCESS)
        (void)CALL(nvml, "nvmlDeviceGetCurrentClocksThrottleReasons", (void *, void *), device, &reasons);
    return reasons;
}

static const char *name_slowdown(unsigned long long reasons)
{
    if (reasons & REASONS_HEAT)
        return "heat";
    return reasons & REASONS_HARDWARE ? "a hardware slowdown" : NULL;
}

const char *const reading_names[] = { "sm_clock_mhz", "memory_clock_mhz", "temperature_c", "power_w" };

static void add_readings(Nvml *nvml, void *device, json_t *gpu)
{
    json_object_set_new(gpu, reading_names[READING_SM_CLOCK],
                        read_selected(nvml, "nvmlDeviceGetClockInfo", device, CLOCK_SM));
    json_object_set_new(gpu, reading_names[READING_MEMORY_CLOCK],
                        read_selected(nvml, "nvmlDeviceGetClockInfo", device, CLOCK_MEMORY));
    json_object_set_new(gpu, reading_names[READING_TEMPERATURE], read_temperature(nvml, device));
    json_object_set_new(gpu, reading_names[READING_POWER],
                        read_number(nvml, "nvmlDeviceGetPowerUsage", device, 1000));
}

static json_t *describe(Nvml *nvml, void *device)
{
    json_t *gpu = json_object();
    add_identity(nvml, device, gpu);
    if (json_get_bool(gpu, "mig"))
        add_instances(nvml, device, gpu);
    add_readings(nvml, device, gpu);
    json_object_set_new(gpu, "max_sm_clock_mhz",
                        read_selected(nvml, "nvmlDeviceGetMaxClockInfo", device, CLOCK_SM));
    json_object_set_new(gpu, "power_limit_w",
                        read_number(nvml, "nvmlDeviceGetEnforcedPowerLimit", device, 1000));
    unsigned long long reasons = read_reasons(nvml, device);
    const char *slowdown = name_slowdown(reasons);
    json_set_text(gpu, "throttled_by",
                  !slowdown && reasons & REASON_POWER_CAP ? "its power limit" : slowdown);
    json_t *tenants = list_tenants(nvml, device, g_get_real_time() - NVML_IDLE_US);
    json_object_set_new(gpu, "processes", list_ids(tenants));
    json_object_set_new(gpu, "tenants", tenants);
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

json_t *nvml_tenants(Nvml *nvml, const char *uuid, int64_t since_us)
{
    return list_tenants(nvml, find(nvml, uuid), since_us);
}

double nvml_busy_percent(Nvml *nvml, const char *uuid)
{
    return read_busy_percent(nvml, find(nvml, uuid));
}

void nvml_read(Nvml *nvml, const char *uuid, double readings[READING_N_KINDS])
{
    g_autoptr(json_t) gpu = json_object();
    void *device = find(nvml, uuid);
    if (device)
        add_readings(nvml, device, gpu);
    for (int kind = 0; kind < READING_N_KINDS; kind++)
        readings[kind] = json_get_number(gpu, reading_names[kind]);
}

double nvml_power_capped_ns(Nvml *nvml, const char *uuid)
{
    enum { FIELD_POWER_CAP = 74, TYPE_UNSIGNED_LONG = 2, TYPE_SIGNED_LONG_LONG = 4 };
    struct {
        unsigned field, scope;
        long long time_us, latency_us;
        int type, result;
        unsigned long long value;
    } field = { .field = FIELD_POWER_CAP };
    void *device = find(nvml, uuid);
    if (!device ||
        CALL(nvml, "nvmlDeviceGetFieldValues", (void *, int, void *), device, 1, &field) != SUCCESS)
        return NAN;
    bool is_wide_integer = field.type >= TYPE_UNSIGNED_LONG && field.type <= TYPE_SIGNED_LONG_LONG;
    return field.result == SUCCESS && is_wide_integer ? (double)field.value : NAN;
}

const char *nvml_slowdown(Nvml *nvml, const char *uuid)
{
    return name_slowdown(read_reasons(nvml, find(nvml, uuid)));
}
