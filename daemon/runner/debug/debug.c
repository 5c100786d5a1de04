#include "daemon/runner/debug/debug.h"

#include <fcntl.h>
#include <signal.h>

#include "daemon/gpu/vendors.h"
#include "daemon/runner/build/build.h"
#include "daemon/runner/build/sharing.h"
#include "daemon/runner/debug/calls.h"
#include "daemon/runner/debug/program.h"
#include "daemon/runner/job/files.h"
#include "daemon/runner/process/limits.h"
#include "daemon/runner/process/supervisor.h"

typedef struct {
    Attempt *attempt;
    const char *device;
    Tool tool;
} Debugging;

static bool has_commits(const Attempt *attempt)
{
    EACH(const PlacedVariant, placed, attempt->variants) {
        EACH(const PinnedTree, tree, placed->pin->trees) {
            g_autofree char *pack = g_strdup_printf("%s/" JOB_SOURCES "/%s.pack", attempt->dir, tree->commit);
            if (access(pack, F_OK) < 0)
                return false;
        }
    }
    return true;
}

/* An entry may have been removed, and filled again by a job with other targets. */
static bool build_target(Attempt *attempt, GError **error)
{
    GPtrArray *globs = attempt->spec->cases;
    g_autoptr(GPtrArray) target = texts_new();
    texts_add(target, attempt->job->debug->target);
    attempt->spec->cases = target;
    bool built = build_stage(attempt, error);
    attempt->spec->cases = globs;
    return built;
}

static bool find_builds(Attempt *attempt, GError **error)
{
    const DebugPlan *plan = attempt->job->debug;
    bool are_kept = build_is_kept(attempt);
    if (!are_kept && (plan->lacks_files || !has_commits(attempt)))
        return fail(error, ERROR_FAILED,
                    "the job's builds are gone, and gc has removed commits or files that they need: submit "
                    "its spec again");
    if (!are_kept)
        tool_say("the cache does not have the job's builds as they were made, so they are made again");
    bool built = plan->target ? build_target(attempt, error) : are_kept || build_stage(attempt, error);
    return built && build_restore(attempt, error);
}

/* Standard output is the tool's and the workload's alone. */
static bool find_builds_aside(Attempt *attempt, GError **error)
{
    g_auto(Fd) output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    bool found = find_builds(attempt, error);
    dup2(output, STDOUT_FILENO);
    return found;
}

/* What the workload puts in MATRIX_CACHE under a tool is not for later jobs. They empty that folder if the
 * entry's `own` file does not have their key. */
static bool disown_cache(const Attempt *attempt, const PlacedVariant *placed, GError **error)
{
    EACH(const PlacedVariant, other, attempt->variants)
        if (streq(other->cache_entry, placed->work_dir) && other->own_fd >= 0 &&
            ftruncate(other->own_fd, 0) < 0)
            return fail_errno(error, "claim", placed->cache_entry);
    return true;
}

static void resemble_job(Attempt *attempt, const char *device)
{
    if (attempt->job->cpus)
        limits_keep_to_cpus(attempt->job->cpus->measure);
    if (attempt->submission->process)
        limits_resemble_caller(attempt->submission->process);
    if (!attempt->gpus)
        return;
    attempt->gpu = device;
    g_setenv(gpu_vendor_of(attempt->gpus)->visible_variable, gpu_choice_visible(attempt->gpus, device), true);
}

static PlacedVariant *find_variant(const Attempt *attempt, const char *name, GError **error)
{
    EACH(PlacedVariant, placed, attempt->variants)
        if (streq(placed->variant->name, name))
            return placed;
    return fail_null(error, ERROR_INPUT, "the job has no variant \"%s\"", name);
}

static bool debug(Debugging *debugging, int *status, GError **error)
{
    Attempt *attempt = debugging->attempt;
    PlacedVariant *placed = find_variant(attempt, attempt->job->debug->variant, error);
    if (!placed)
        return false;
    const WorkloadKind *kind = workload_kind(placed);
    if (!kind)
        return fail(error, ERROR_INPUT, "the job has no workload, and so no cases");
    if (kind->whole_process && !kind->times_itself && attempt->job->debug->duration_ns)
        return fail(error, ERROR_INPUT, "--duration is not for a command or a harness: use --calls");
    attempt->journal = journal_open(attempt->journal_path, error);
    if (!attempt->journal || !find_builds_aside(attempt, error) || !disown_cache(attempt, placed, error) ||
        !fs_make_dir(attempt->scratch_dir, error))
        return false;
    if (placed->variant->in_place)
        tool_say("note: %s is used in place, as it is now", placed->source_dir);
    if (!streq(placed->work_dir, placed->cache_entry))
        tool_say(
            "note: another job is using this build, so the checkout is a copy, which is removed afterwards");
    resemble_job(attempt, debugging->device);
    if (kind->prepare && !kind->prepare(placed, error))
        return false;
    if (kind->whole_process)
        return program_debug(attempt, placed, &debugging->tool, status, error);
    return calls_debug(attempt, placed, &debugging->tool, status, error);
}

static int report(const GError *error)
{
    tool_say("error: %s", error->message);
    return error->domain == MATRIX_ERROR ? error->code : ERROR_FAILED;
}

static int work(void *data)
{
    g_autoptr(GError) error = NULL;
    int status;
    return debug(data, &status, &error) ? status : report(error);
}

/* The daemon would remove these too, but on its loop. */
static void ended(void *data, bool timed_out, int64_t spent_ns)
{
    const Attempt *attempt = ((const Debugging *)data)->attempt;
    sharing_remove_copies(attempt);
    fs_remove(attempt->scratch_dir, NULL);
    fs_remove(attempt->exchange_dir, NULL);
}

int debug_run(const char *dir, const char *device, int lease_fd, char **tool)
{
    fcntl(lease_fd, F_SETFD, FD_CLOEXEC);
    signal(SIGPIPE, SIG_IGN);
    g_autoptr(GError) error = NULL;
    g_autoptr(Attempt) attempt = attempt_load(dir, &error);
    if (!attempt)
        return report(error);
    if (!attempt->job->debug) {
        tool_say("error: %s is not a folder of `matrixctl debug`", dir);
        return ERROR_INPUT;
    }
    /* Tracebacks and profiles then name files that last. */
    g_autofree char *files_dir = path_resolve(attempt->files_dir);
    set_text(&attempt->files_dir, files_dir);
    g_auto(GStrv) users_env = g_get_environ();
    clearenv();
    EACH(const Pair, variable, attempt->job->debug->environment)
        g_setenv(variable->name, variable->text, true);
    Debugging debugging = { attempt, device, { tool, users_env } };
    return supervisor_run(&(Supervision){ .control_fd = -1,
                                          .timeout_ns = INT64_MAX,
                                          .work = work,
                                          .ended = ended,
                                          .data = &debugging,
                                          .passes_signals = true });
}
