#include "daemon/runner/workloads/launch.h"

#include "daemon/gpu/vendors.h"
#include "daemon/runner/job/footprint.h"
#include "schema/util/paths.h"

const Purpose for_verifying = { .name = "verify", .is_first = true }, for_timing = { .name = "time" };

static size_t total_bytes(char **strings)
{
    size_t total = 0;
    for (; *strings; strings++)
        total += strlen(*strings) + 1 + sizeof *strings;
    return total;
}

GStrv launch_environment(const PlacedVariant *placed)
{
    const char *driver = placed->attempt->card ? placed->attempt->card->cuda_driver : NULL;
    GStrv env = variant_environment(placed);
    return driver ? g_environ_setenv(env, "MATRIX_CUDA_DRIVER", driver, true) : env;
}

/* The environment's size decides where the stack starts, so every variant gets the same. */
static GStrv padded_environment(const PlacedVariant *placed)
{
    size_t largest = 0;
    EACH(const PlacedVariant, other, placed->attempt->variants) {
        g_auto(GStrv) env = launch_environment(other);
        largest = MAX(largest, total_bytes(env));
    }
    GStrv env = launch_environment(placed);
    size_t missing = MAX(largest, total_bytes(env)) - total_bytes(env);
    g_autofree char *padding = g_strnfill(MIN(missing, 100000), '.');
    return g_environ_setenv(env, "MATRIX_PADDING", padding, true);
}

void launch_set(Launch *launch, const char *name, const char *value)
{
    launch->env =
        value ? g_environ_setenv(launch->env, name, value, true) : g_environ_unsetenv(launch->env, name);
}

static void set_gpu_variables(Launch *launch, const PlacedVariant *placed)
{
    const Attempt *attempt = placed->attempt;
    const GpuVendor *vendor = gpu_vendor_of(attempt->gpus);
    /* A tool that the daemon's environment injects would slow every call. */
    launch_set(launch, vendor->injection_variable, NULL);
    launch_set(launch, "NVTX_INJECTION64_PATH", NULL);
    if (!workload_has_context(placed))
        return;
    g_autofree char *library = paths_library(vendor->worker_library);
    launch_set(launch, "MATRIX_GPU", gpu_choice_visible(attempt->gpus, attempt->gpu));
    launch_set(launch, "MATRIX_GPU_LIBRARY", library);
    launch_set(launch, "MATRIX_FLUSH_L2", attempt->spec->measure.flush_l2 ? "1" : NULL);
    launch_set(launch, "MATRIX_DEFAULT_STREAM", attempt->spec->measure.default_stream ? "1" : NULL);
}

bool launch_prepare(Launch *launch, const PlacedVariant *placed, const Purpose *purpose, uint32_t round,
                    GError **error)
{
    const WorkloadKind *kind = workload_kind(placed);
    launch->argv = g_strv_builder_new();
    launch->pass = purpose->name;
    launch->is_debugged = purpose->is_debugged;
    launch->env = padded_environment(placed);
    set_gpu_variables(launch, placed);
    if (purpose->is_first)
        launch->env = footprint_watch(placed, launch->env);
    if (purpose->instrument && !purpose->instrument(placed, launch, error))
        return false;
    if (kind->seeds_hashes) {
        /* The same on all variants, so that sets have one order; new each round, so none is favoured. */
        g_autofree char *hash_seed = g_strdup_printf("%u", placed->attempt->seed + round);
        launch->env = g_environ_setenv(launch->env, "PYTHONHASHSEED", hash_seed, false);
    }
    return kind->launch(placed, launch, error);
}

void launch_clear(Launch *launch)
{
    if (launch->library_copy)
        unlink(launch->library_copy);
    g_clear_pointer(&launch->argv, g_strv_builder_unref);
    g_clear_pointer(&launch->cases, g_ptr_array_unref);
    g_strfreev(launch->env);
    g_free(launch->library);
    g_free(launch->library_copy);
    *launch = (Launch){ 0 };
}
