#include "daemon/runner/workloads/kind.h"

#define KINDS(X)                                                                                             \
    X(WORKLOAD_NATIVE, native_kind)                                                                          \
    X(WORKLOAD_PYTHON, python_kind)                                                                          \
    X(WORKLOAD_ASV, asv_kind)                                                                                \
    X(WORKLOAD_PYTEST, pytest_kind)                                                                          \
    X(WORKLOAD_GOOGLE_BENCHMARK, google_benchmark_kind)                                                      \
    X(WORKLOAD_NVBENCH, nvbench_kind)                                                                        \
    X(WORKLOAD_COMMAND, command_kind)                                                                        \
    X(WORKLOAD_HARNESS, harness_kind)

#define DECLARE(id, kind) extern const WorkloadKind kind;
#define ENTRY(id, kind) [id] = &kind,
KINDS(DECLARE)
static const WorkloadKind *const kinds[WORKLOAD_NONE + 1] = { KINDS(ENTRY) };

const WorkloadKind *workload_kind(const PlacedVariant *placed)
{
    return kinds[placed->variant->workload.kind];
}

bool workload_has_context(const PlacedVariant *placed)
{
    return placed->variant->on_gpu && !workload_kind(placed)->whole_process;
}

char *workload_path(const PlacedVariant *placed)
{
    const Workload *workload = &placed->variant->workload;
    if (workload->sent)
        return g_build_filename(placed->attempt->files_dir, workload->sent, NULL);
    return variant_expand_path(placed, workload->text);
}
