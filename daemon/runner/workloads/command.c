/* A shell command, which matrix-worker runs once for each call. */
#include "daemon/runner/process/script.h"
#include "daemon/runner/workloads/kind.h"
#include "schema/util/paths.h"

static bool launch_command(const PlacedVariant *placed, Launch *launch, GError **error)
{
    g_autofree char *worker = paths_program("matrix-worker");
    g_auto(GStrv) shell = script_argv(placed->variant->workload.text);
    if (!launch->is_debugged)
        strv_add(launch->argv, worker, placed->attempt->spec->parity.output ? "command" : "quiet-command");
    strv_add_all(launch->argv, (const char *const *)shell);
    return true;
}

const WorkloadKind command_kind = { .whole_process = true, .launch = launch_command };
