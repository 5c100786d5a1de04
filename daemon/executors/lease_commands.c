/*   who dies           the second command is run by
 *   the daemon         the lease process, once it has ended what is left of the job
 *   the lease process  a successor, when the lease ends
 *   both               a successor that the next daemon starts, once that has the device's lock again
 *
 * So it can run twice, or after a first command that never began, but it is never left out. */
#include "daemon/executors/lease_commands.h"

#include "daemon/executors/lease_process.h"
#include "daemon/executors/lease_record.h"
#include "schema/util/fs.h"

enum { MAX_SUCCESSORS = 3 };

struct LeaseCommands {
    const QueueContext *context;
    LeasePlan *plan;
    char *dir;
    int folder_lock_fd;
    LeaseProcess *process;
    int successors;
    Readiness readiness;
    char *trouble;
    bool is_over;
};

static LeaseCommands *lease_commands_new(const QueueContext *context, const char *name)
{
    LeaseCommands *commands = g_new(LeaseCommands, 1);
    *commands = (LeaseCommands){ .context = context,
                                 .dir = g_build_filename(context->config->leases_dir, name, NULL),
                                 .folder_lock_fd = -1 };
    return commands;
}

void lease_commands_free(LeaseCommands *commands)
{
    if (!commands)
        return;
    lease_process_free(commands->process);
    if (commands->folder_lock_fd >= 0)
        close(commands->folder_lock_fd);
    lease_plan_free(commands->plan);
    g_free(commands->trouble);
    g_free(commands->dir);
    g_free(commands);
}

static bool write_plan(const LeaseCommands *commands, GError **error)
{
    return lease_folder_write(commands->dir, LEASE_PLAN_FILE, lease_plan_type(), commands->plan, error);
}

static bool lock_folder(LeaseCommands *commands, GError **error)
{
    g_autofree char *path = g_build_filename(commands->dir, LEASE_LOCK_FILE, NULL);
    if (commands->folder_lock_fd < 0 && fs_make_dir(commands->dir, error)) {
        commands->folder_lock_fd = fs_lock(path, false);
        if (commands->folder_lock_fd < 0)
            return fail_errno(error, "lock", path);
    }
    return commands->folder_lock_fd >= 0;
}

LeaseCommands *lease_commands_start(const QueueContext *context, LeasePlan *plan, int device_lock_fd)
{
    LeaseCommands *commands = lease_commands_new(context, plan->device);
    g_autoptr(GError) error = NULL;
    commands->plan = plan;
    if (fs_remove(commands->dir, &error) && lock_folder(commands, &error) && write_plan(commands, &error))
        commands->process = lease_process_start(context, commands->dir, false, commands->folder_lock_fd,
                                                device_lock_fd, &error);
    if (commands->process) {
        lease_record_plan(context, plan);
        return commands;
    }
    fs_remove(commands->dir, NULL);
    commands->trouble = g_strconcat("the lease's commands cannot be run: ", error->message, NULL);
    commands->readiness = LEASE_REFUSED;
    commands->is_over = true;
    return commands;
}

LeaseCommands *lease_commands_inherit(const QueueContext *context, const char *name)
{
    LeaseCommands *commands = lease_commands_new(context, name);
    commands->plan = lease_folder_read(commands->dir, LEASE_PLAN_FILE, lease_plan_type(), NULL);
    if (commands->plan)
        return commands;
    /* Its plan comes before its lease process, and goes only when all is done. */
    fs_remove(commands->dir, NULL);
    lease_commands_free(commands);
    return NULL;
}

const LeasePlan *lease_commands_plan(const LeaseCommands *commands)
{
    return commands->plan;
}

const char *lease_commands_trouble(const LeaseCommands *commands)
{
    return commands->trouble;
}

/* `has_run` says that a lease process got to the command's end. */
static CommandOutcome record(LeaseCommands *commands, LeaseMoment moment, bool has_run)
{
    const char *command = lease_plan_command(commands->plan, moment);
    if (!command)
        return COMMAND_PASSED;
    g_autoptr(CommandRun) run =
        lease_folder_read(commands->dir, lease_moment_names[moment], command_run_type(), NULL);
    if (!run) {
        run = command_run_new();
        run->command = g_strdup(command);
        run->outcome = has_run ? COMMAND_FAILED : COMMAND_INTERRUPTED;
        run->detail = g_strdup(has_run ? "ran, but how it ended could not be written down"
                                       : "was interrupted: what supervised it was killed");
    }
    lease_record_run(commands->context, commands->plan, moment, run);
    if (run->outcome != COMMAND_PASSED && !commands->trouble)
        commands->trouble = lease_record_describe(moment, run);
    return run->outcome;
}

static void record_before(LeaseCommands *commands)
{
    if (commands->plan->is_before_recorded)
        return;
    bool has_run = commands->process && lease_process_state(commands->process)->has_prepared;
    CommandOutcome outcome = record(commands, LEASE_BEFORE, has_run);
    if (outcome == COMMAND_PASSED)
        commands->readiness = LEASE_READY;
    else
        commands->readiness = outcome == COMMAND_INTERRUPTED ? LEASE_INTERRUPTED : LEASE_REFUSED;
    commands->plan->is_before_recorded = true;
    write_plan(commands, NULL);
}

Readiness lease_commands_readiness(LeaseCommands *commands)
{
    if (commands->readiness != LEASE_PREPARING)
        return commands->readiness;
    const LeaseProcessState *process = lease_process_state(commands->process);
    if (process->has_prepared || process->has_exited)
        record_before(commands);
    return commands->readiness;
}

static bool has_after_run(const LeaseCommands *commands)
{
    g_autofree char *path = g_build_filename(commands->dir, lease_moment_names[LEASE_AFTER], NULL);
    return (commands->process && lease_process_state(commands->process)->has_finished) ||
           g_file_test(path, G_FILE_TEST_EXISTS);
}

bool lease_commands_take_over(LeaseCommands *commands, bool *needs_device)
{
    if (!lock_folder(commands, NULL))
        return false;
    *needs_device = !has_after_run(commands);
    return true;
}

static bool start_successor(LeaseCommands *commands, int device_lock_fd)
{
    g_autoptr(GError) error = NULL;
    g_clear_pointer(&commands->process, lease_process_free);
    if (commands->successors == MAX_SUCCESSORS)
        return false;
    commands->successors++;
    /* A job may have deleted the folder. On a full disk, the plan that is there will do. */
    write_plan(commands, NULL);
    commands->process = lease_process_start(commands->context, commands->dir, true, commands->folder_lock_fd,
                                            device_lock_fd, &error);
    if (error)
        daemon_log("%s", error->message);
    return commands->process != NULL;
}

bool lease_commands_finish(LeaseCommands *commands, int device_lock_fd)
{
    if (commands->is_over)
        return true;
    if (commands->process && !lease_process_state(commands->process)->has_exited) {
        lease_process_let_go(commands->process);
        return false;
    }
    record_before(commands);
    bool has_run = has_after_run(commands);
    if (!has_run && start_successor(commands, device_lock_fd))
        return false;
    record(commands, LEASE_AFTER, has_run);
    g_autofree char *plan = g_build_filename(commands->dir, LEASE_PLAN_FILE, NULL);
    unlink(plan);
    fs_remove(commands->dir, NULL);
    commands->is_over = true;
    return true;
}
