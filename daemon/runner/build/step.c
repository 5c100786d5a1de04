#include "daemon/runner/build/step.h"

#include "daemon/runner/build/outside.h"
#include "daemon/runner/process/child.h"
#include "daemon/runner/fence/fence.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

bool step_run(Run *run, const Side *side, const char *command, const char *target, GError **failure,
              GError **error)
{
    g_auto(GStrv) env = footprint_watch(side, side_build_environment(side));
    if (target)
        env = g_environ_setenv(env, "MATRIX_TARGET", target, true);
    int64_t log_offset = fs_size(run->log_path), started_ns = g_get_real_time() * MICROSECOND_NS;
    int status;
    if (!child_run_shell(command, env, side_start_dir(side), &status, error))
        return false;
    g_autoptr(Footprint) footprint = footprint_collect(side, started_ns);
    if (status != 0) {
        g_autofree char *how = text_wait_status(status);
        fail(failure, ERROR_FAILED, "%s", how);
        run_blame(run, "build", side, log_offset);
        fence_explain(side, footprint, failure);
    }
    /* What a failed target compiled stays for the next. */
    return outside_record(side, footprint, started_ns, error) && fence_build(side, footprint, error);
}
