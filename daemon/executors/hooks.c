/*   who dies           the second command is run by
 *   the daemon         the keeper, once it has ended what is left of the job; the next daemon records it
 *   the keeper         a successor, when the lease ends
 *   both               a successor that the next daemon starts, once that has the device's lock again
 *
 * So it can run twice, or after a first command that never began, but it is never left out. */
#include "daemon/executors/hooks.h"

#include "daemon/executors/hook_record.h"
#include "daemon/executors/keeper.h"
#include "schema/util/fs.h"

enum { MAX_SUCCESSORS = 3 };

struct Hooks {
    const QueueContext *context;
    LeasePlan *plan;
    char *dir;
    int folder_lock_fd;
    Keeper *keeper;
    int successors;
    Readiness readiness;
    char *trouble;
    bool is_over;
};

static Hooks *hooks_new(const QueueContext *context, const char *name)
{
    Hooks *hooks = g_new(Hooks, 1);
    *hooks = (Hooks){ .context = context,
                      .dir = g_build_filename(context->config->leases_dir, name, NULL),
                      .folder_lock_fd = -1 };
    return hooks;
}

void hooks_free(Hooks *hooks)
{
    if (!hooks)
        return;
    keeper_free(hooks->keeper);
    if (hooks->folder_lock_fd >= 0)
        close(hooks->folder_lock_fd);
    lease_plan_free(hooks->plan);
    g_free(hooks->trouble);
    g_free(hooks->dir);
    g_free(hooks);
}

static bool write_plan(const Hooks *hooks, GError **error)
{
    return lease_folder_write(hooks->dir, LEASE_PLAN_FILE, lease_plan_type(), hooks->plan, error);
}

static bool lock_folder(Hooks *hooks, GError **error)
{
    g_autofree char *path = g_build_filename(hooks->dir, LEASE_LOCK_FILE, NULL);
    if (hooks->folder_lock_fd < 0 && fs_make_dir(hooks->dir, error)) {
        hooks->folder_lock_fd = fs_lock(path, false);
        if (hooks->folder_lock_fd < 0)
            return fail_errno(error, "lock", path);
    }
    return hooks->folder_lock_fd >= 0;
}

Hooks *hooks_start(const QueueContext *context, LeasePlan *plan, int device_lock_fd)
{
    Hooks *hooks = hooks_new(context, plan->device);
    g_autoptr(GError) error = NULL;
    hooks->plan = plan;
    if (fs_remove(hooks->dir, &error) && lock_folder(hooks, &error) && write_plan(hooks, &error))
        hooks->keeper =
            keeper_start(context, hooks->dir, false, hooks->folder_lock_fd, device_lock_fd, &error);
    if (hooks->keeper) {
        hook_record_plan(context, plan);
        return hooks;
    }
    fs_remove(hooks->dir, NULL);
    hooks->trouble = g_strconcat("the lease's commands cannot be run: ", error->message, NULL);
    hooks->readiness = LEASE_REFUSED;
    hooks->is_over = true;
    return hooks;
}

Hooks *hooks_inherit(const QueueContext *context, const char *name)
{
    Hooks *hooks = hooks_new(context, name);
    hooks->plan = lease_folder_read(hooks->dir, LEASE_PLAN_FILE, lease_plan_type(), NULL);
    if (hooks->plan)
        return hooks;
    /* Its plan comes before its keeper, and goes only when all is done. */
    fs_remove(hooks->dir, NULL);
    hooks_free(hooks);
    return NULL;
}

const LeasePlan *hooks_plan(const Hooks *hooks)
{
    return hooks->plan;
}

const char *hooks_trouble(const Hooks *hooks)
{
    return hooks->trouble;
}

/* `has_run` says that a keeper got to the command's end. */
static HookOutcome record(Hooks *hooks, Hook hook, bool has_run)
{
    const char *command = lease_plan_command(hooks->plan, hook);
    if (!command)
        return HOOK_PASSED;
    g_autoptr(HookRun) run = lease_folder_read(hooks->dir, hook_names[hook], hook_run_type(), NULL);
    if (!run) {
        run = hook_run_new();
        run->command = g_strdup(command);
        run->outcome = has_run ? HOOK_FAILED : HOOK_INTERRUPTED;
        run->detail = g_strdup(has_run ? "ran, but how it ended could not be written down"
                                       : "was interrupted: what supervised it was killed");
    }
    hook_record_run(hooks->context, hooks->plan, hook, run);
    if (run->outcome != HOOK_PASSED && !hooks->trouble)
        hooks->trouble = hook_record_describe(hook, run);
    return run->outcome;
}

static void record_before(Hooks *hooks)
{
    if (hooks->plan->is_before_recorded)
        return;
    bool has_run = hooks->keeper && keeper_state(hooks->keeper)->has_prepared;
    HookOutcome outcome = record(hooks, HOOK_BEFORE, has_run);
    if (outcome == HOOK_PASSED)
        hooks->readiness = LEASE_READY;
    else
        hooks->readiness = outcome == HOOK_INTERRUPTED ? LEASE_INTERRUPTED : LEASE_REFUSED;
    hooks->plan->is_before_recorded = true;
    write_plan(hooks, NULL);
}

Readiness hooks_readiness(Hooks *hooks)
{
    if (hooks->readiness != LEASE_PREPARING)
        return hooks->readiness;
    const KeeperState *keeper = keeper_state(hooks->keeper);
    if (keeper->has_prepared || keeper->has_exited)
        record_before(hooks);
    return hooks->readiness;
}

static bool has_after_run(const Hooks *hooks)
{
    g_autofree char *path = g_build_filename(hooks->dir, hook_names[HOOK_AFTER], NULL);
    return (hooks->keeper && keeper_state(hooks->keeper)->has_finished) ||
           g_file_test(path, G_FILE_TEST_EXISTS);
}

bool hooks_take_over(Hooks *hooks, bool *needs_device)
{
    if (!lock_folder(hooks, NULL))
        return false;
    *needs_device = !has_after_run(hooks);
    return true;
}

static bool start_successor(Hooks *hooks, int device_lock_fd)
{
    g_autoptr(GError) error = NULL;
    g_clear_pointer(&hooks->keeper, keeper_free);
    if (hooks->successors == MAX_SUCCESSORS)
        return false;
    hooks->successors++;
    /* A job may have deleted the folder. On a full disk, the plan that is there will do. */
    write_plan(hooks, NULL);
    hooks->keeper =
        keeper_start(hooks->context, hooks->dir, true, hooks->folder_lock_fd, device_lock_fd, &error);
    if (error)
        daemon_log("%s", error->message);
    return hooks->keeper != NULL;
}

bool hooks_finish(Hooks *hooks, int device_lock_fd)
{
    if (hooks->is_over)
        return true;
    if (hooks->keeper && !keeper_state(hooks->keeper)->has_exited) {
        keeper_let_go(hooks->keeper);
        return false;
    }
    record_before(hooks);
    bool has_run = has_after_run(hooks);
    if (!has_run && start_successor(hooks, device_lock_fd))
        return false;
    record(hooks, HOOK_AFTER, has_run);
    g_autofree char *plan = g_build_filename(hooks->dir, LEASE_PLAN_FILE, NULL);
    unlink(plan);
    fs_remove(hooks->dir, NULL);
    hooks->is_over = true;
    return true;
}
