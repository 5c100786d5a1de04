#include "daemon/runner/workloads/traces.h"

#include "daemon/gpu/vendors.h"
#include "schema/util/fs.h"
#include "schema/util/paths.h"

static char *traces_dir(const PlacedVariant *placed)
{
    return g_strdup_printf("%s/trace-%02u", placed->attempt->scratch_dir, placed->position);
}

char *traces_reset(const PlacedVariant *placed, GError **error)
{
    g_autofree char *dir = traces_dir(placed);
    return fs_remove(dir, error) && fs_make_dir(dir, error) ? g_steal_pointer(&dir) : NULL;
}

static bool instrument(const PlacedVariant *placed, Launch *launch, GError **error)
{
    const GpuVendor *vendor = gpu_vendor_of(placed->attempt->gpus);
    const char *range = placed->attempt->spec->measure.trace_range;
    g_autofree char *library = paths_library(vendor->worker_library);
    g_autofree char *dir = traces_reset(placed, error);
    if (!dir)
        return false;
    launch_set(launch, "MATRIX_TRACE_DIR", dir);
    launch_set(launch, "MATRIX_TRACE_RANGE", range);
    if (range)
        launch_set(launch, "NVTX_INJECTION64_PATH", library);
    if (workload_kind(placed)->whole_process)
        launch_set(launch, vendor->injection_variable, library);
    if (workload_kind(placed)->times_itself)
        launch_set(launch, "MATRIX_TRACING", "1");
    return true;
}

const Purpose for_tracing = { .name = "trace", .instrument = instrument };

static void record_cupti(Measurement *measurement, const PlacedVariant *placed, const char *cupti)
{
    char **known = &measurement->variants[placed->position].cupti;
    if (!cupti || streq(cupti, *known))
        return;
    set_text(known, cupti);
    attempt_record_environment(placed->attempt, placed, json_pack("{so}", "cupti", json_text(cupti)));
}

/* A program has a file for each of its processes that used CUDA. A worker keeps its own open. */
Trace *traces_collect(Measurement *measurement, const PlacedVariant *placed)
{
    const char *range = placed->attempt->spec->measure.trace_range;
    bool is_program = workload_kind(placed)->whole_process;
    g_autofree char *folder = traces_dir(placed);
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    Trace *trace = trace_new();
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autofree char *text = NULL;
        if (!g_file_get_contents(path, &text, NULL, NULL))
            continue;
        trace_add(trace, text, is_program && !range);
        if (is_program || truncate(path, 0) < 0)
            unlink(path);
    }
    record_cupti(measurement, placed, trace->cupti);
    if (!trace->lost && trace->processes == 0)
        trace->lost = g_strdup("nothing was traced: the workload never started CUDA");
    if (!trace->lost && trace->ranges == 0 && (range || !is_program))
        trace->lost = is_program ? g_strdup_printf("the command has no NVTX range named \"%s\"", range)
                                 : g_strdup("the trace lacks the call");
    return trace;
}

void traces_check_streams(const Trace *trace, CaseResult *case_result, VariantResult *result)
{
    if (trace->other_streams && workload_has_context(result->placed))
        case_result_withdraw(case_result, result, TIME_EVENT,
                             "some work ran on another stream than the events are on: use device_ns");
}
