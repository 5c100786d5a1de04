/* A toy pass, which counts the files that a worker has open after a call. This file and a line in the list
 * are all that a pass needs. */
#include "daemon/runner/passes/probe.h"

static const Metric open_files = { .name = "open_files", .unit = "count", .better = BETTER_LOWER };

static const char *why_not(const PlacedVariant *placed, const Metric *metric)
{
    return workload_kind(placed)->whole_process ? "a command has ended before its files can be counted"
                                                : NULL;
}

static bool instrument(const PlacedVariant *placed, Launch *launch, GError **error)
{
    launch_set(launch, "TOY_PASS", "1");
    return true;
}

static void count_files(const Probe *probe, GPtrArray *figures, CaseResult *last_of)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd", worker_pid(probe->worker));
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
    int count = 0;
    while (dir && g_dir_read_name(dir))
        count++;
    figures_set(figures, open_files.name, count, dir ? NULL : "/proc cannot be read");
}

static bool collect(Probe *probe, CaseResult *case_result, VariantResult *result, GError **error)
{
    return probe_count(probe, case_result, result, count_files, error);
}

const Pass toy_pass = {
    .doing = "counting the files of",
    .metrics = &open_files,
    .n_metrics = 1,
    .purpose = &(const Purpose){ .name = "toy", .instrument = instrument },
    .why_not = why_not,
    .why_absent = "the job ended before its files were counted",
    .collect = collect,
};
