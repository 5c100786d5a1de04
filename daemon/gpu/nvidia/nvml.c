/* NVIDIA's GPUs, through NVML, which is opened at run time.
 *
 * nvml.h is not part of every toolkit, so functions are looked up by name and called by their documented
 * shapes. The scripted library in tests/fakes is built against the real header. */
#include "daemon/gpu/vendor.h"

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

#define VENDOR "NVIDIA"

static void *library;

/* Calls a function that takes these types of argument, or gives ABSENT if this driver lacks it. */
#define CALL(name, types, ...)                                                                               \
    (dlsym(library, name) ? ((int(*) types)dlsym(library, name))(__VA_ARGS__) : ABSENT)

static const char *explain(int result)
{
    const char *(*text)(int) = dlsym(library, "nvmlErrorString");
    return text ? text(result) : "unknown error";
}

static bool open_nvml(GError **error)
{
    library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return fail(error, ERROR_FAILED, "no NVIDIA driver is installed (%s)", dlerror());
    int result = CALL("nvmlInit_v2", (void), );
    return result == SUCCESS ||
           fail(error, ERROR_FAILED, "the NVIDIA driver does not answer (%s)", explain(result));
}

static void close_nvml(void)
{
    (void)CALL("nvmlShutdown", (void), );
}

static void *find(const char *uuid)
{
    void *device = NULL;
    return CALL("nvmlDeviceGetHandleByUUID", (const char *, void **), uuid, &device) == SUCCESS ? device
                                                                                                : NULL;
}

static char *read_text(const char *function, void *device)
{
    char text[TEXT_BYTES] = "";
    return CALL(function, (void *, char *, unsigned), device, text, sizeof text) == SUCCESS ? g_strdup(text)
                                                                                            : NULL;
}

static int64_t read_number(const char *function, void *device, unsigned divisor)
{
    unsigned value = 0;
    return CALL(function, (void *, unsigned *), device, &value) == SUCCESS ? value / divisor : NO_INT;
}

static int64_t read_selected(const char *function, void *device, int which)
{
    unsigned value = 0;
    return CALL(function, (void *, int, unsigned *), device, which, &value) == SUCCESS ? value : NO_INT;
}

static Maybe read_mode(const char *function, void *device)
{
    unsigned current = 0, pending;
    if (CALL(function, (void *, unsigned *, unsigned *), device, &current, &pending) != SUCCESS)
        return MAYBE_UNKNOWN;
    return current ? MAYBE_YES : MAYBE_NO;
}

static int64_t read_temperature(void *device)
{
    struct {
        unsigned version;
        int sensor, celsius;
    } reading = { .version = 0x0100000c };
    if (CALL("nvmlDeviceGetTemperatureV", (void *, void *), device, &reading) == SUCCESS)
        return reading.celsius;
    return read_selected("nvmlDeviceGetTemperature", device, 0);
}

static void add_identity(void *device, Card *card)
{
    static const ComputeMode modes[] = { COMPUTE_DEFAULT, COMPUTE_EXCLUSIVE, COMPUTE_PROHIBITED,
                                         COMPUTE_EXCLUSIVE };
    char driver[TEXT_BYTES] = "";
    int cuda = 0, major = 0, minor = 0;
    unsigned mode = 0;
    unsigned long long memory[3] = { 0 };
    card->vendor = g_strdup(VENDOR);
    card->index = read_number("nvmlDeviceGetIndex", device, 1);
    card->uuid = read_text("nvmlDeviceGetUUID", device);
    card->model = read_text("nvmlDeviceGetName", device);
    if (CALL("nvmlDeviceGetCudaComputeCapability", (void *, int *, int *), device, &major, &minor) == SUCCESS)
        card->arch = g_strdup_printf("%d%d", major, minor);
    if (CALL("nvmlSystemGetDriverVersion", (char *, unsigned), driver, sizeof driver) == SUCCESS)
        card->driver = g_strdup(driver);
    if (CALL("nvmlSystemGetCudaDriverVersion_v2", (int *), &cuda) == SUCCESS)
        card->cuda_driver = g_strdup_printf("%d.%d", cuda / 1000, cuda % 1000 / 10);
    if (CALL("nvmlDeviceGetMemoryInfo", (void *, void *), device, memory) == SUCCESS)
        card->memory_bytes = (int64_t)memory[0];
    if (CALL("nvmlDeviceGetComputeMode", (void *, unsigned *), device, &mode) == SUCCESS &&
        mode < G_N_ELEMENTS(modes))
        card->compute_mode = modes[mode];
    card->ecc = read_mode("nvmlDeviceGetEccMode", device);
    card->mig = read_mode("nvmlDeviceGetMigMode", device);
}

static bool has_tenant(const GPtrArray *tenants, unsigned pid)
{
    EACH(const Tenant, tenant, tenants)
        if (tenant->pid == pid)
            return true;
    return false;
}

/* Appends to `tenants` those of one of the driver's lists that it lacks. Returns whether the list was read.
 */
static bool add_listed(void *device, const char *kind, GPtrArray *tenants)
{
    /* Some drivers gave the third version's entries 32 bytes; the second's always have 24. */
    typedef struct {
        unsigned pid;
        unsigned long long memory_bytes;
        unsigned instances[2];
    } Entry;
    g_autofree char *function = g_strdup_printf("nvmlDeviceGet%sRunningProcesses_v2", kind);
    if (!dlsym(library, function))
        function[strlen(function) - 1] = '3';
    g_autofree Entry *entries = g_new0(Entry, 2 * (size_t)MOST_PROCESSES);
    unsigned count = MOST_PROCESSES;
    if (CALL(function, (void *, unsigned *, void *), device, &count, entries) != SUCCESS)
        return false;
    for (const Entry *entry = entries; entry < entries + count; entry++) {
        if (has_tenant(tenants, entry->pid))
            continue;
        Tenant *tenant = tenant_new();
        tenant->pid = entry->pid;
        tenant->graphics = streq(kind, "Graphics");
        if (entry->memory_bytes < INT64_MAX)
            tenant->memory_bytes = (int64_t)entry->memory_bytes;
        g_ptr_array_add(tenants, tenant);
    }
    return true;
}

/* The program's name alone: some drivers add its arguments, which may be private. */
static char *read_process_name(unsigned pid)
{
    char text[1024] = "";
    if (CALL("nvmlSystemGetProcessName", (unsigned, char *, unsigned), pid, text, sizeof text - 1) != SUCCESS)
        return NULL;
    text[strcspn(text, " ")] = '\0';
    const char *name = strrchr(text, '/') ? strrchr(text, '/') + 1 : text;
    return *name ? g_strdup(name) : NULL;
}

static double read_busy_percent(void *device)
{
    unsigned percent[2];
    if (!device || CALL("nvmlDeviceGetUtilizationRates", (void *, void *), device, percent) != SUCCESS)
        return NAN;
    return percent[0];
}

/* The set of ids that have worked since then, or NULL if the driver cannot say. */
static GHashTable *read_workers(void *device, int64_t since_us)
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
    int result = CALL("nvmlDeviceGetProcessUtilization", (void *, void *, unsigned *, unsigned long long),
                      device, samples, &count, (unsigned long long)since_us);
    if (result == NOT_FOUND)
        return g_hash_table_new(NULL, NULL);
    if (result != SUCCESS)
        return read_busy_percent(device) < WORKING_PERCENT ? g_hash_table_new(NULL, NULL) : NULL;
    GHashTable *ids = g_hash_table_new(NULL, NULL);
    for (const Sample *sample = samples; sample < samples + count; sample++)
        if (MAX(sample->sm_percent, sample->memory_percent) >= WORKING_PERCENT)
            g_hash_table_add(ids, GUINT_TO_POINTER(sample->pid));
    return ids;
}

/* An MPS server works only for its clients, and the driver does not say for which. So they are listed, and it
 * is not. */
static GPtrArray *list_tenants(void *device, int64_t since_us)
{
    g_autoptr(GPtrArray) tenants = records_new(tenant_type());
    if (!device)
        return NULL;
    add_listed(device, "MPSCompute", tenants);
    guint clients = tenants->len;
    if (!add_listed(device, "Compute", tenants))
        return NULL;
    add_listed(device, "Graphics", tenants);
    g_autoptr(GHashTable) workers = tenants->len ? read_workers(device, since_us) : NULL;
    for (guint i = tenants->len; i-- > 0;) {
        Tenant *tenant = tenants->pdata[i];
        tenant->name = read_process_name((unsigned)tenant->pid);
        if (workers && !(i < clients && g_hash_table_size(workers)))
            tenant->working =
                g_hash_table_contains(workers, GUINT_TO_POINTER(tenant->pid)) ? MAYBE_YES : MAYBE_NO;
        if (streq(tenant->name, "nvidia-cuda-mps-server"))
            g_ptr_array_remove_index(tenants, i);
    }
    return g_steal_pointer(&tenants);
}

static void add_instances(void *device, Card *card)
{
    unsigned most = 0;
    (void)CALL("nvmlDeviceGetMaxMigDeviceCount", (void *, unsigned *), device, &most);
    for (unsigned i = 0; i < most; i++) {
        void *instance = NULL;
        if (CALL("nvmlDeviceGetMigDeviceHandleByIndex", (void *, unsigned, void **), device, i, &instance) !=
            SUCCESS)
            continue;
        GpuInstance *part = gpu_instance_new();
        part->uuid = read_text("nvmlDeviceGetUUID", instance);
        part->model = read_text("nvmlDeviceGetName", instance);
        part->tenants = list_tenants(instance, g_get_real_time() - GPU_IDLE_US);
        g_ptr_array_add(card->instances, part);
    }
}

/* The other bits are idleness and settings. */
enum { REASON_POWER_CAP = 0x04, REASONS_HEAT = 0x60, REASONS_HARDWARE = 0x88 };

static unsigned long long read_reasons(void *device)
{
    unsigned long long reasons = 0;
    if (device &&
        CALL("nvmlDeviceGetCurrentClocksEventReasons", (void *, void *), device, &reasons) != SUCCESS)
        (void)CALL("nvmlDeviceGetCurrentClocksThrottleReasons", (void *, void *), device, &reasons);
    return reasons;
}

static const char *name_slowdown(unsigned long long reasons)
{
    if (reasons & REASONS_HEAT)
        return "heat";
    return reasons & REASONS_HARDWARE ? "a hardware slowdown" : NULL;
}

static void add_readings(void *device, Card *card)
{
    card->sm_clock_mhz = read_selected("nvmlDeviceGetClockInfo", device, CLOCK_SM);
    card->memory_clock_mhz = read_selected("nvmlDeviceGetClockInfo", device, CLOCK_MEMORY);
    card->temperature_c = read_temperature(device);
    card->power_w = read_number("nvmlDeviceGetPowerUsage", device, 1000);
}

static Card *describe_device(void *device)
{
    Card *card = card_new();
    add_identity(device, card);
    if (card->mig == MAYBE_YES)
        add_instances(device, card);
    add_readings(device, card);
    card->max_sm_clock_mhz = read_selected("nvmlDeviceGetMaxClockInfo", device, CLOCK_SM);
    card->power_limit_w = read_number("nvmlDeviceGetEnforcedPowerLimit", device, 1000);
    unsigned long long reasons = read_reasons(device);
    const char *slowdown = name_slowdown(reasons);
    card->slowed = slowdown != NULL;
    card->throttled_by = g_strdup(!slowdown && reasons & REASON_POWER_CAP ? "its power limit" : slowdown);
    card->tenants = list_tenants(device, g_get_real_time() - GPU_IDLE_US);
    if (!card->tenants)
        return card;
    card->processes = g_array_new(false, false, sizeof(int64_t));
    EACH(const Tenant, tenant, card->tenants)
        g_array_append_val(card->processes, tenant->pid);
    return card;
}

static bool list(GPtrArray *cards, GError **error)
{
    unsigned count = 0;
    int result = CALL("nvmlDeviceGetCount_v2", (unsigned *), &count);
    if (result != SUCCESS)
        return fail(error, ERROR_FAILED, "the NVIDIA driver cannot count its GPUs (%s)", explain(result));
    for (unsigned i = 0; i < count; i++) {
        void *device = NULL;
        /* A GPU that is lost, or that this user may not open, is left out. */
        if (CALL("nvmlDeviceGetHandleByIndex_v2", (unsigned, void **), i, &device) != SUCCESS)
            continue;
        g_autoptr(Card) card = describe_device(device);
        if (card->uuid && card->model)
            g_ptr_array_add(cards, g_steal_pointer(&card));
    }
    return true;
}

static Card *describe(const char *uuid)
{
    void *device = find(uuid);
    return device ? describe_device(device) : NULL;
}

static GPtrArray *tenants_since(const char *uuid, int64_t since_us)
{
    return list_tenants(find(uuid), since_us);
}

static double busy_percent(const char *uuid)
{
    return read_busy_percent(find(uuid));
}

static void take_sample(const char *uuid, double readings[READING_N_KINDS])
{
    g_autoptr(Card) card = card_new();
    void *device = find(uuid);
    if (device)
        add_readings(device, card);
    const int64_t values[READING_N_KINDS] = { card->sm_clock_mhz, card->memory_clock_mhz, card->temperature_c,
                                              card->power_w };
    for (int kind = 0; kind < READING_N_KINDS; kind++)
        readings[kind] = values[kind] == NO_INT ? NAN : (double)values[kind];
}

static double power_capped_ns(const char *uuid)
{
    enum { FIELD_POWER_CAP = 74, TYPE_UNSIGNED_LONG = 2, TYPE_SIGNED_LONG_LONG = 4 };
    struct {
        unsigned field, scope;
        long long time_us, latency_us;
        int type, result;
        unsigned long long value;
    } field = { .field = FIELD_POWER_CAP };
    void *device = find(uuid);
    if (!device || CALL("nvmlDeviceGetFieldValues", (void *, int, void *), device, 1, &field) != SUCCESS)
        return NAN;
    bool is_wide_integer = field.type >= TYPE_UNSIGNED_LONG && field.type <= TYPE_SIGNED_LONG_LONG;
    return field.result == SUCCESS && is_wide_integer ? (double)field.value : NAN;
}

static const char *find_slowdown(const char *uuid)
{
    return name_slowdown(read_reasons(find(uuid)));
}

const GpuVendor nvidia_vendor = {
    .name = VENDOR,
    .visible_variable = "CUDA_VISIBLE_DEVICES",
    .worker_library = "libmatrix-gpu.so",
    .injection_variable = "CUDA_INJECTION64_PATH",
    .open = open_nvml,
    .close = close_nvml,
    .list = list,
    .describe = describe,
    .tenants = tenants_since,
    .sample = take_sample,
    .busy_percent = busy_percent,
    .power_capped_ns = power_capped_ns,
    .slowdown = find_slowdown,
};
