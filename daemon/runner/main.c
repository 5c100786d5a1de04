/* matrix-run: runs one stage of the job in a folder, and appends what it learns to the job's journal. */
#include "daemon/gpu/inventory.h"
#include "daemon/runner/debug/debug.h"
#include "daemon/runner/job/provenance.h"
#include "daemon/runner/lease.h"
#include "daemon/runner/process/limits.h"
#include "daemon/runner/process/tree.h"
#include "daemon/runner/stage.h"

/* For the daemon, which never loads a driver itself. */
static int print_devices(void)
{
    enum { PATIENCE_S = 30 };
    alarm(PATIENCE_S);
    g_autoptr(Inventory) found = inventory_ask_drivers();
    found->cpu = provenance_cpu_model();
    g_autoptr(json_t) inventory = inventory_to_json(found);
    return json_dumpf(inventory, stdout, 0) != 0;
}

int main(int argc, char **argv)
{
    if (argc == 2 && streq(argv[1], "devices"))
        return print_devices();
    if (argc == 4 && streq(argv[1], "sweep") && *argv[2]) {
        tree_end_strays(argv[2], (pid_t)strtol(argv[3], NULL, 10));
        return 0;
    }
    if (argc == 3 && (streq(argv[1], "lease") || streq(argv[1], "restore"))) {
        limits_isolate();
        return lease_run_commands(argv[2], streq(argv[1], "restore"));
    }
    if (argc >= 5 && streq(argv[1], "debug"))
        return debug_run(argv[2], argv[3], (int)strtol(argv[4], NULL, 10), argv + 5);
    if (argc < 3 || argc > 4 ||
        !g_strv_contains((const char *[]){ "build", "measure", "node", NULL }, argv[1])) {
        fputs("usage: matrix-run build|measure|node JOB_FOLDER [CONTROL_FD]\nmatrixd starts this program for "
              "each job.\n",
              stderr);
        return ERROR_INPUT;
    }
    limits_isolate();
    g_autoptr(GError) error = NULL;
    g_autoptr(Attempt) attempt = attempt_load(argv[2], &error);
    if (!attempt) {
        fprintf(stderr, "matrix-run: %s\n", error->message);
        return ERROR_FAILED;
    }
    if (streq(argv[1], "node"))
        return stage_run_on_node(attempt);
    return stage_run(attempt, argv[1], NULL, argc == 4 ? (int)strtol(argv[3], NULL, 10) : -1);
}
