#include "daemon/runner/workloads/launch.h"

#include "daemon/gpu/vendors.h"
#include "daemon/runner/fence/footprint.h"
#include "daemon/runner/job/mappings.h"
#include "daemon/runner/job/traces.h"
#include "daemon/runner/process/child.h"
#include "daemon/runner/process/script.h"
#include "daemon/runner/workloads/assets.h"
#include "schema/util/fs.h"
#include "schema/util/paths.h"

/* `python -c` would put the current folder first on the path; the worker arranges the path itself. */
static const char python_start[] =
    "import sys\n"
    "if sys.version_info < (3, 8): sys.exit('matrixd needs Python 3.8 or later')\n"
    "sys.path[:] = [sys.argv.pop(1)] + [path for path in sys.path if path]\n"
    "from matrix_worker.serve import main\n"
    "del sys.path[0]\n"
    "main()\n";

bool launch_find_interpreter(PlacedVariant *placed, GError **error)
{
    g_autofree char *name =
        variant_expand(placed, placed->variant->python ? placed->variant->python : "python3");
    g_auto(GStrv) env = variant_environment(placed);
    if (strchr(name, '/')) {
        g_autofree char *built = g_canonicalize_filename(name, variant_start_dir(placed));
        g_autofree char *beside_spec = g_canonicalize_filename(name, placed->attempt->spec->directory);
        placed->interpreter = child_find(access(built, X_OK) == 0 ? built : beside_spec, env);
    } else {
        /* A name on the PATH is often a shim, which would slow the start of every round. */
        placed->interpreter = child_ask(env, name, "-c", "import sys; print(sys.executable)", NULL);
    }
    return placed->interpreter ||
           fail(error, ERROR_FAILED, "variant \"%s\" has no interpreter at %s: set \"python\"",
                placed->variant->name, name);
}

char *launch_workload_path(const PlacedVariant *placed)
{
    const Workload *workload = &placed->variant->workload;
    if (workload->sent)
        return g_build_filename(placed->attempt->files_dir, workload->sent, NULL);
    return variant_expand_path(placed, workload->text);
}

/* A file keeps its place in physical memory for as long as it is cached, and that alone can make one of two
 * identical libraries some percent slower in every process. The copy stays in the same folder for $ORIGIN.
 * Where it cannot, the library itself is loaded, and placement_refresh() moves it. */
static bool copy_library(Launch *launch, const PlacedVariant *placed, GError **error)
{
    launch->library = launch_workload_path(placed);
    if (!g_file_test(launch->library, G_FILE_TEST_IS_REGULAR))
        return fail(error, ERROR_FAILED, "there is no library at %s: is that where the build puts it?",
                    launch->library);
    g_autofree char *dir = g_path_get_dirname(launch->library);
    if (access(dir, W_OK) == 0)
        launch->library_copy = g_strdup_printf("%s/.matrix-%08x.so", dir, g_random_int());
    if (launch->library_copy && !fs_copy(launch->library, launch->library_copy, error))
        return false;
    return mappings_confirm_original(placed, launch->library, error);
}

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

static void set(Launch *launch, const char *name, const char *value)
{
    launch->env =
        value ? g_environ_setenv(launch->env, name, value, true) : g_environ_unsetenv(launch->env, name);
}

GStrv launch_prepend(GStrv env, const char *name, const char *item)
{
    const char *rest = g_environ_getenv(env, name);
    g_autofree char *list = g_strjoin(":", item, rest && *rest ? rest : NULL, NULL);
    return g_environ_setenv(env, name, list, true);
}

/* The loader splits LD_PRELOAD at spaces, and LD_LIBRARY_PATH not. */
GStrv launch_preload(GStrv env, const char *path)
{
    g_autofree char *dir = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    if (strchr(path, ' '))
        env = launch_prepend(env, "LD_LIBRARY_PATH", dir);
    return launch_prepend(env, "LD_PRELOAD", strchr(path, ' ') ? name : path);
}

/* Each instrument is present only in its own pass. */
static void add_instruments(Launch *launch, const PlacedVariant *placed, Pass pass)
{
    const Spec *spec = placed->attempt->spec;
    g_autofree char *gpu_library = paths_library(gpu_vendor_of(placed->attempt->gpus)->worker_library);
    g_autofree char *heap_library = paths_library("libmatrix-heap.so");
    g_autofree char *trace_dir = traces_dir(placed);
    bool is_command = workload_is_program(&placed->variant->workload);
    if (variant_has_context(placed)) {
        set(launch, "MATRIX_GPU", gpu_choice_visible(placed->attempt->gpus, placed->attempt->gpu));
        set(launch, "MATRIX_GPU_LIBRARY", gpu_library);
        set(launch, "MATRIX_FLUSH_L2", spec->measure.flush_l2 ? "1" : NULL);
        set(launch, "MATRIX_DEFAULT_STREAM", spec->measure.default_stream ? "1" : NULL);
    }
    set(launch, gpu_vendor_of(placed->attempt->gpus)->injection_variable,
        pass == PASS_TRACE && is_command ? gpu_library : NULL);
    set(launch, "NVTX_INJECTION64_PATH",
        pass == PASS_TRACE && spec->measure.trace_range ? gpu_library : NULL);
    if (pass == PASS_TRACE) {
        set(launch, "MATRIX_TRACE_DIR", trace_dir);
        set(launch, "MATRIX_TRACE_RANGE", spec->measure.trace_range);
    }
    if (pass == PASS_VERIFY)
        launch->env = footprint_watch(placed, launch->env);
    if (pass == PASS_ALLOCATE) {
        launch->env = launch_preload(launch->env, heap_library);
        set(launch, "PYTHONMALLOC", "malloc"); /* Python's own arenas would hide its objects */
    }
}

bool launch_prepare(Launch *launch, const PlacedVariant *placed, Pass pass, uint32_t round, GError **error)
{
    const Attempt *attempt = placed->attempt;
    const Workload *workload = &placed->variant->workload;
    g_autofree char *worker = paths_program("matrix-worker");
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    launch->env = padded_environment(placed);
    add_instruments(launch, placed, pass);
    if (workload->kind == WORKLOAD_NATIVE) {
        if (!copy_library(launch, placed, error))
            return false;
        strv_add(argv, worker, "native", launch->library_copy ? launch->library_copy : launch->library);
    } else if (workload_is_program(workload)) {
        g_auto(GStrv) shell = script_argv(workload->text);
        if (workload->kind == WORKLOAD_COMMAND)
            strv_add(argv, worker, attempt->spec->parity.output ? "command" : "quiet-command");
        strv_add_all(argv, (const char *const *)shell);
    } else {
        g_autofree char *package = assets_install_python(attempt->cache_dir, error);
        g_autofree char *path = launch_workload_path(placed);
        if (!package)
            return false;
        strv_add(argv, placed->interpreter, "-c", python_start, package, path);
    }
    if (workload->kind == WORKLOAD_PYTHON || workload->kind == WORKLOAD_HARNESS) {
        /* The same on every variant, so that sets have one order; new each round, so that no order is
         * favoured.
         */
        g_autofree char *hash_seed = g_strdup_printf("%u", attempt->seed + round);
        launch->env = g_environ_setenv(launch->env, "PYTHONHASHSEED", hash_seed, false);
    }
    launch->argv = g_strv_builder_end(argv);
    return true;
}

void launch_clear(Launch *launch)
{
    if (launch->library_copy)
        unlink(launch->library_copy);
    g_strfreev(launch->argv);
    g_strfreev(launch->env);
    g_free(launch->library);
    g_free(launch->library_copy);
    *launch = (Launch){ 0 };
}
