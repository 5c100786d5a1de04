/* An asv benchmark folder, which the Python worker runs without asv. */
#include "daemon/runner/workloads/launch.h"
#include "daemon/runner/workloads/python.h"

static bool launch_folder(const PlacedVariant *placed, Launch *launch, GError **error)
{
    g_autofree char *path = workload_path(placed);
    /* See matrix_worker/asv_folder.py. */
    g_autofree char *own = g_strdup_printf("%s/asv/%02u", placed->attempt->scratch_dir, placed->position);
    launch_set(launch, "MATRIX_ASV", own);
    return python_launch(placed, "asv", path, launch, error);
}

const WorkloadKind asv_kind = {
    .survives_errors = true,
    .has_lazy_results = true,
    .seeds_hashes = true,
    .uses_python = true,
    .disguises = 1,
    .prepare = python_find_interpreter,
    .launch = launch_folder,
};
