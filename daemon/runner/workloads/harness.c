/* A shell command that does its own timing. The folder harness/ runs it, and reads what it writes. */
#include "daemon/runner/workloads/harness.h"

#include "daemon/runner/process/script.h"

bool harness_launch_shell(const PlacedVariant *placed, Launch *launch, GError **error)
{
    g_auto(GStrv) shell = script_argv(placed->variant->workload.text);
    strv_add_all(launch->argv, (const char *const *)shell);
    return true;
}

const WorkloadKind harness_kind = HARNESS_TRAITS;
