#include "daemon/runner/build/step.h"

#include "daemon/runner/build/usage.h"
#include "daemon/runner/fence/fence.h"
#include "daemon/runner/job/environment.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

bool step_run(Attempt *attempt, const PlacedVariant *placed, const char *command, const char *target,
              GError **failure, GError **error)
{
    g_auto(GStrv) env = footprint_watch(placed, variant_build_environment(placed));
    if (target)
        env = g_environ_setenv(env, "MATRIX_TARGET", target, true);
    int64_t log_offset = fs_size(attempt->log_path), started_ns = g_get_real_time() * MICROSECOND_NS;
    int status;
    if (!usage_run(placed, command, env, NULL, &status, error))
        return false;
    if (status != 0) {
        g_autofree char *how = text_wait_status(status);
        fail(failure, ERROR_FAILED, "%s", how);
        attempt_blame(attempt, FAILED_BUILD, placed, log_offset);
    }
    return fence_build(placed, started_ns, failure, error);
}
