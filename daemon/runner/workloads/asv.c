/* An asv benchmark folder, which the Python worker runs without asv. matrix_worker/asv.py says what its
 * arguments are. */
#include "daemon/runner/workloads/python.h"
#include "schema/util/fs.h"

/* A process of the rounds or of a profile may be pinned when a case opens, and a library that it imported
 * then would start too few threads. On a GPU, a module may set the driver's variables. Any other process
 * imports only what it comes to need. */
static bool imports_ahead(const PlacedVariant *placed, const Launch *launch)
{
    if (streq(launch->pass, "track"))
        return false;
    return streq(launch->pass, "time") || streq(launch->pass, "profile") || placed->variant->on_gpu;
}

/* There may be more than a command line holds. */
static bool write_texts(const char *folder, const char *name, const GPtrArray *texts, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(GString) all = g_string_new(NULL);
    for (guint i = 0; texts && i < texts->len; i++)
        g_string_append_len(all, texts->pdata[i], (gssize)strlen(texts->pdata[i]) + 1);
    return fs_write(path, all->str, all->len, error);
}

static bool launch_folder(const PlacedVariant *placed, Launch *launch, GError **error)
{
    const Spec *spec = placed->attempt->spec;
    g_autofree char *path = workload_path(placed);
    g_autofree char *own = g_strdup_printf("%s/asv/%02u", placed->attempt->scratch_dir, placed->position);
    /* The first process of a job lists the cases, and has none yet. */
    bool written = launch->cases ? write_texts(own, "cases", launch->cases, error)
                                 : write_texts(own, "globs", spec->cases, error);
    if (!written || !python_launch(placed, "asv", path, launch, error))
        return false;
    strv_add(launch->argv, own, imports_ahead(placed, launch) ? "1" : "0", spec->parity.output ? "1" : "0");
    return true;
}

const WorkloadKind asv_kind = {
    PYTHON_TRAITS,
    .ignores_results = true,
    .launch = launch_folder,
};
