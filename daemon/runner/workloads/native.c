/* A library of benchmarks, which matrix-worker loads. */
#include "daemon/runner/job/mappings.h"
#include "daemon/runner/workloads/kind.h"
#include "schema/util/fs.h"
#include "schema/util/paths.h"

/* A file keeps its place in physical memory for as long as it is cached, and that alone can make one of two
 * identical libraries some percent slower in every process. The copy stays in the same folder for $ORIGIN.
 * Where it cannot, the library itself is loaded, and placement_refresh() moves it. */
static bool launch_library(const PlacedVariant *placed, Launch *launch, GError **error)
{
    launch->library = workload_path(placed);
    if (!g_file_test(launch->library, G_FILE_TEST_IS_REGULAR))
        return fail(error, ERROR_FAILED, "there is no library at %s: is that where the build puts it?",
                    launch->library);
    g_autofree char *dir = g_path_get_dirname(launch->library);
    if (!launch->is_debugged && access(dir, W_OK) == 0)
        launch->library_copy = g_strdup_printf("%s/.matrix-%08x.so", dir, g_random_int());
    if (launch->library_copy && !fs_copy(launch->library, launch->library_copy, error))
        return false;
    g_autofree char *worker = paths_program("matrix-worker");
    strv_add(launch->argv, worker, "native", launch->library_copy ? launch->library_copy : launch->library);
    return mappings_confirm_original(placed, launch->library, error);
}

/* Its inputs are disguised as zeros, then as their own values in another order. */
const WorkloadKind native_kind = {
    .links_libraries = true, .disguises = 2, .digest_fact = "library_sha256", .launch = launch_library
};
