#include "daemon/runner/job/traces.h"

#include "schema/util/fs.h"

char *traces_dir(const PlacedVariant *placed)
{
    return g_strdup_printf("%s/trace-%02u", placed->attempt->scratch_dir, placed->position);
}

bool traces_reset(const PlacedVariant *placed, GError **error)
{
    g_autofree char *dir = traces_dir(placed);
    return fs_remove(dir, error) && fs_make_dir(dir, error);
}

/* A program has a file for each of its processes that used CUDA. A worker keeps its own open. */
Trace *traces_collect(const PlacedVariant *placed)
{
    const char *range = placed->attempt->spec->measure.trace_range;
    bool is_program = workload_is_program(&placed->variant->workload);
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
    if (trace->cupti && !streq(trace->cupti, json_get_text(placed->tracing, "cupti"))) {
        json_set_text(placed->tracing, "cupti", trace->cupti);
        attempt_record_environment(placed->attempt, placed,
                                   json_pack("{so}", "cupti", json_text(trace->cupti)));
    }
    if (!trace->lost && trace->processes == 0)
        trace->lost = g_strdup("nothing was traced: the workload never started CUDA");
    if (!trace->lost && trace->ranges == 0 && (range || !is_program))
        trace->lost = is_program ? g_strdup_printf("the command has no NVTX range named \"%s\"", range)
                                 : g_strdup("the trace lacks the call");
    return trace;
}
