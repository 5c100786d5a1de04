#include "daemon/runner/passes/costs/compilers.h"

#include "daemon/runner/job/footprint.h"
#include "daemon/runner/process/child.h"
#include "daemon/worker/jit.h"
#include "schema/util/embed.h"
#include "schema/util/fs.h"
#include "schema/util/paths.h"

extern const EmbeddedFile embedded_numba_hook[];

bool compilers_were_loaded(const PlacedVariant *placed)
{
    static const char *const signs[] = { "/libnvrtc", "/libnvJitLink", "/llvmlite/", NULL };
    EACH(const Mapping, mapping, placed->mappings)
        for (const char *const *sign = signs; *sign; sign++)
            if (strstr(mapping->path, *sign))
                return true;
    return footprint_mentions(placed, signs);
}

bool compilers_may_have_cached(const Attempt *attempt)
{
    EACH(const PlacedVariant, placed, attempt->variants) {
        g_autofree char *caches = variant_jit_caches(placed);
        if (placed->variant->on_gpu || placed->compilers != COMPILERS_NONE || access(caches, F_OK) == 0)
            return true;
    }
    return false;
}

/* In a folder that lasts for one process. */
static char *fresh_path(const PlacedVariant *placed, const char *name)
{
    return g_strdup_printf("%s/fresh-%02u/%s", placed->attempt->scratch_dir, placed->position, name);
}

static bool count_builds(const PlacedVariant *placed, Launch *launch, GError **error)
{
    g_autofree char *log = fresh_path(placed, "builds");
    g_autofree char *hook_dir = g_build_filename(placed->attempt->scratch_dir, "numba-hook", NULL);
    g_autofree char *hook = g_build_filename(hook_dir, "sitecustomize.py", NULL);
    g_autofree char *library = paths_library("libmatrix-jit.so");
    if (!fs_write(log, "", 0, error) ||
        (!fs_size(hook) && !fs_write(hook, embedded_numba_hook->data, embedded_numba_hook->size, error)))
        return false;
    launch_set(launch, JIT_LOG_VARIABLE, log);
    launch_set(launch, "MATRIX_JIT_HOOK", hook_dir);
    launch->env = environ_prepend(launch->env, "LD_AUDIT", library);
    launch->env = environ_prepend(launch->env, "PYTHONPATH", hook_dir);
    return true;
}

static bool any_may_compile(const Attempt *attempt)
{
    EACH(const PlacedVariant, placed, attempt->variants)
        if (placed->compilers != COMPILERS_NONE)
            return true;
    return false;
}

bool compilers_instrument(const PlacedVariant *placed, Launch *launch, GError **error)
{
    g_autofree char *folder = fresh_path(placed, "");
    g_autofree char *caches = fresh_path(placed, "caches");
    if (!fs_remove(folder, error))
        return false;
    launch->env = environ_move_jit_caches(launch->env, placed, caches);
    /* Loading the instruments would be a part of a command's time. */
    if (workload_kind(placed)->whole_process && !any_may_compile(placed->attempt))
        return true;
    return count_builds(placed, launch, error);
}

double compilers_count_builds(const PlacedVariant *placed)
{
    g_autofree char *log = fresh_path(placed, "builds");
    return (double)fs_size(log);
}
