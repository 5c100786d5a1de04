#include "daemon/server/intake.h"

#include "daemon/executors/executor.h"
#include "daemon/executors/filestore.h"
#include "daemon/executors/vault.h"
#include "daemon/gpu/inventory.h"
#include "schema/spec/pin.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

void intake_clear(Intake *intake)
{
    if (intake->dir)
        fs_remove(intake->dir, NULL);
    g_free(intake->dir);
    g_free(intake->source_dir);
    submission_free(intake->submission);
}

static void pending_job_free(void *data)
{
    PendingJob *pending_job = data;
    g_autofree char *shared = pending_job->dir ? g_file_read_link(pending_job->dir, NULL) : NULL;
    if (shared)
        fs_remove(shared, NULL);
    if (pending_job->dir)
        fs_remove(pending_job->dir, NULL);
    g_free(pending_job->dir);
    spec_free(pending_job->spec);
    submission_free(pending_job->submission);
    secrets_free(pending_job->secrets);
    submission_free(pending_job->published);
    g_free(pending_job);
}

bool intake_make_dir(const Config *config, char **dir, GError **error)
{
    if (*dir)
        return true;
    g_autofree char *path = g_build_filename(config->staging_dir, "XXXXXX", NULL);
    if (!fs_make_parent(path, error))
        return false;
    if (!g_mkdtemp(path))
        return fail_errno(error, "create a folder in", config->staging_dir);
    *dir = g_steal_pointer(&path);
    return true;
}

static bool share_files(const Config *config, const char *from_dir, PendingJob *pending_job, GError **error)
{
    g_autofree char *folder = from_dir ? g_build_filename(from_dir, "files", NULL) : NULL;
    if (!folder || !g_file_test(folder, G_FILE_TEST_IS_DIR))
        return true;
    g_autoptr(GPtrArray) names = fs_list(from_dir, "files", error);
    if (!names || !intake_make_dir(config, &pending_job->dir, error))
        return false;
    EACH(const char, name, names) {
        g_autofree char *from = g_build_filename(from_dir, name, NULL);
        g_autofree char *to = g_build_filename(pending_job->dir, name, NULL);
        if (!filestore_share(from, to, error))
            return false;
    }
    /* This is looked for last, since gc may be at work. */
    g_autofree char *mark = g_build_filename(from_dir, FILES_REMOVED, NULL);
    return !g_file_test(mark, G_FILE_TEST_IS_SYMLINK) ||
           fail(error, ERROR_INPUT, "gc has removed some of the job's files: submit its spec again");
}

static bool require_file(const PendingJob *pending_job, const char *name, const char *place, GError **error)
{
    g_autofree char *path = pending_job->dir ? g_build_filename(pending_job->dir, "files", name, NULL) : NULL;
    return (path && access(path, F_OK) == 0) ||
           fail(error, ERROR_INPUT, "%s: \"%s\" was not sent with the job: submit it with matrixctl", place,
                name);
}

static bool require_files(const PendingJob *pending_job, GError **error)
{
    EACH(const char, file, pending_job->spec->files)
        if (!require_file(pending_job, file, pending_job->spec->files_place, error))
            return false;
    EACH(const Variant, variant, pending_job->spec->variants)
        if (variant->workload.sent &&
            !require_file(pending_job, variant->workload.sent, variant->workload.place, error))
            return false;
    return true;
}

/* `uploads` is the folder that the request's own packs are in, or NULL. */
static bool gather_pack(const Config *config, const char *uploads, PendingJob *pending_job,
                        const char *commit, GError **error)
{
    g_autofree char *kept = config_pack_path(config, commit);
    g_autofree char *sent = uploads ? g_strdup_printf("%s/sources/%s.pack", uploads, commit) : NULL;
    if (sent && access(sent, F_OK) == 0 && access(kept, F_OK) < 0 &&
        !(fs_sync(sent, error) && filestore_share(sent, kept, error)))
        return false;
    if (access(kept, F_OK) < 0)
        return fail(error, ERROR_INPUT,
                    "the daemon lacks commit %s: it was not sent with the job, or gc has removed it", commit);
    if (!intake_make_dir(config, &pending_job->dir, error))
        return false;
    g_autofree char *own = g_strdup_printf("%s/sources/%s.pack", pending_job->dir, commit);
    return access(own, F_OK) == 0 || filestore_share(kept, own, error);
}

static bool gather_packs(const Config *config, const char *uploads, PendingJob *pending_job, GError **error)
{
    EACH(const Variant, variant, pending_job->spec->variants) {
        g_autoptr(Pin) pin = pin_load(pending_job->submission, variant, error);
        if (!pin)
            return false;
        EACH(const PinnedTree, tree, pin->trees)
            if (!gather_pack(config, uploads, pending_job, tree->commit, error))
                return false;
    }
    return true;
}

static bool sync_tree(const char *path, GError **error)
{
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *child = g_build_filename(path, name, NULL);
        if (!sync_tree(child, error))
            return false;
    }
    return fs_sync(path, error);
}

/* Notes in the submission which GPUs the job may have. `*inventory` is taken when it is first needed. */
static bool choose_gpus(const Config *config, PendingJob *pending_job, Inventory **inventory, GError **error)
{
    const Spec *spec = pending_job->spec;
    Submission *submission = pending_job->submission;
    g_clear_pointer(&submission->gpus, gpu_choice_free);
    if (streq(spec->device, "cpu") || config_executor(config, spec->executor)->kind->is_remote)
        return true;
    if (!*inventory)
        *inventory = inventory_take();
    inventory_keep_visible(*inventory, submission->environment);
    if (inventory_leaves_cpu(*inventory, spec->device)) {
        submission->without_gpu = true;
        spec_free(pending_job->spec);
        pending_job->spec = spec_load(submission, error);
        return pending_job->spec != NULL;
    }
    submission->gpus = inventory_match(*inventory, spec->device, error);
    g_prefix_error(error, "%s: ", spec->device_place);
    return submission->gpus != NULL;
}

static bool check_executor(const Config *config, const Spec *spec, GError **error)
{
    if (!spec->executor || list_find(config->executors, spec->executor))
        return true;
    g_autofree const char **names = list_names(config->executors);
    g_autofree char *message = text_unknown("executor", spec->executor, names);
    return fail(error, ERROR_INPUT, "%s: %s%s", spec->executor_place, message,
                *names ? "" : " (the daemon's config has no executors)");
}

static bool check_data_set(const Config *config, const char *path, GError **error)
{
    struct stat status;
    if (stat(path, &status) < 0 || access(path, S_ISDIR(status.st_mode) ? R_OK | X_OK : R_OK) < 0)
        return fail(error, ERROR_INPUT, "the daemon on %s cannot read %s: %s", g_get_host_name(), path,
                    g_strerror(errno));
    if (S_ISREG(status.st_mode))
        return true;
    if (!S_ISDIR(status.st_mode))
        return fail(error, ERROR_INPUT, "%s is neither a file nor a folder", path);
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
    if (!dir || !g_dir_read_name(dir))
        return fail(error, ERROR_INPUT, "%s is empty: is its disk mounted?", path);
    g_autofree char *real = realpath(path, NULL);
    g_autofree char *state_dir = realpath(config->state_dir, NULL);
    if (streq(real, "/") || (real && state_dir && path_within(state_dir, real)))
        return fail(error, ERROR_INPUT, "%s holds the daemon's own folder, which every job changes", path);
    return true;
}

static bool check_data(const Config *config, const Spec *spec, GError **error)
{
    EACH(const char, path, spec->data) {
        if (!check_data_set(config, path, error)) {
            g_prefix_error(error, "%s: ", spec->data_place);
            return false;
        }
    }
    return true;
}

static bool check_key(const PendingJob *pending_job, const char *kind, const char *name, GError **error)
{
    g_autofree char *masked = secrets_mask_name(pending_job->secrets, name);
    return streq(masked, name) ||
           fail(error, ERROR_INPUT,
                "the %s \"%s\" has a secret in its name, which is published: give it another, and pass the "
                "secret in \"env\"",
                kind, masked);
}

/* Parts the submission, which must be complete, into what the database gets and what the folder keeps. */
static bool withhold_secrets(const Config *config, PendingJob *pending_job, GError **error)
{
    pending_job->secrets = vault_gather(config, pending_job->submission);
    pending_job->published = withhold_submission(pending_job->secrets, pending_job->submission);
    EACH(const Variant, variant, pending_job->spec->variants)
        if (!check_key(pending_job, "variant", variant->name, error))
            return false;
    return !pending_job->published->withheld ||
           (intake_make_dir(config, &pending_job->dir, error) &&
            vault_seal(pending_job->dir, pending_job->submission, error));
}

/* A job runs as the daemon's user, so it cannot use another's folders. */
static bool is_of_identity(const char *name)
{
    return g_regex_match_simple("^(HOME|USER|LOGNAME|TMPDIR|XDG_.*)$", name, 0, 0);
}

/* A submitter's secrets reach the job only if it would inherit them from the daemon too. */
static bool limit_environment(const Intake *intake, GError **error)
{
    GPtrArray *environment = intake->submission->environment;
    for (guint i = environment ? environment->len : 0; i-- > 0;) {
        const Pair *variable = environment->pdata[i];
        if (strchr(variable->name, '='))
            return fail(error, ERROR_INPUT,
                        "the request's \"environment\" must be an object of variables' values");
        bool is_secret =
            shapes_name(variable->name) == NAME_SECRET && shapes_is_secret(variable->name, variable->text);
        if ((is_secret && !config_is_inherited(intake->config, variable->name)) ||
            (intake->is_guest && is_of_identity(variable->name)))
            g_ptr_array_remove_index(environment, i);
    }
    g_auto(GStrv) names = g_listenv();
    for (char **own = names; environment && intake->is_guest && *own; own++)
        if (is_of_identity(*own) && config_is_inherited(intake->config, *own))
            pairs_set(environment, *own, g_getenv(*own));
    return true;
}

/* Takes `submission` and `dir`. */
static PendingJob *add_pending_job(GPtrArray *pending_jobs, Submission *submission, char *dir, GError **error)
{
    PendingJob *pending_job = g_new(PendingJob, 1);
    submission->without_gpu = false; /* a rerun, or a schedule's run, looks again */
    *pending_job = (PendingJob){ .spec = spec_load(submission, error), .submission = submission, .dir = dir };
    g_ptr_array_add(pending_jobs, pending_job);
    return pending_job->spec ? pending_job : NULL;
}

static GPtrArray *begin(Intake *intake, GError **error)
{
    if (intake->submission->withheld)
        return fail_null(
            error, ERROR_INPUT,
            "the submission's secrets were withheld, so it cannot be run: use `matrixctl rerun`");
    if (!limit_environment(intake, error))
        return NULL;
    g_autoptr(GPtrArray) pending_jobs = g_ptr_array_new_with_free_func(pending_job_free);
    PendingJob *first = add_pending_job(pending_jobs, g_steal_pointer(&intake->submission),
                                        g_steal_pointer(&intake->dir), error);
    if (!first || !share_files(intake->config, intake->source_dir, first, error) ||
        !require_files(first, error))
        return NULL;
    if (first->dir && !filestore_adopt(intake->config->state_dir, first->dir, error))
        return NULL;
    return g_steal_pointer(&pending_jobs);
}

static bool is_backfill(const Submission *submission)
{
    return submission->backfill && !submission->past;
}

static GPtrArray *plan_members(const PendingJob *sweep, GError **error)
{
    GPtrArray *listed = sweep->submission->members;
    if (!is_backfill(sweep->submission))
        return spec_sweep_members(sweep->spec);
    bool is_valid = listed->len > 0 && listed->len <= SPEC_MAX_MEMBERS;
    EACH(const SweepMember, member, listed)
        is_valid = is_valid && member->past;
    if (!is_valid)
        return fail_null(error, ERROR_INPUT,
                         "a backfill needs from 1 to %d \"members\", each with its \"past\" commit",
                         SPEC_MAX_MEMBERS);
    return g_ptr_array_ref(listed);
}

/* A request need not list a sweep's members unless they have pins. */
static bool add_members(const Config *config, GPtrArray *pending_jobs, GError **error)
{
    const PendingJob *sweep = pending_jobs->pdata[0];
    const GPtrArray *listed = sweep->submission->members;
    g_autoptr(GPtrArray) members = plan_members(sweep, error);
    if (!members)
        return false;
    EACH(const SweepMember, planned, members) {
        const SweepMember *pinned = planned_index < listed->len ? listed->pdata[planned_index] : planned;
        Submission *submission = spec_member_submission(
            sweep->submission, &(SweepMember){ planned->point, pinned->pins, planned->past });
        /* Members get consecutive ids. */
        if (submission->rerun_of)
            submission->rerun_of += 1 + planned_index;
        PendingJob *pending_job = add_pending_job(pending_jobs, submission, NULL, error);
        if (!pending_job || !share_files(config, sweep->dir, pending_job, error) ||
            !require_files(pending_job, error))
            return false;
    }
    return true;
}

GPtrArray *intake_job(Intake *intake, GError **error)
{
    g_autoptr(GPtrArray) pending_jobs = begin(intake, error);
    if (!pending_jobs)
        return NULL;
    const PendingJob *first = pending_jobs->pdata[0];
    bool is_sweep = json_object_size(first->spec->sweep) > 0 || is_backfill(first->submission);
    if (is_sweep && !add_members(intake->config, pending_jobs, error))
        return NULL;
    g_autoptr(Inventory) inventory = NULL;
    const Config *config = intake->config;
    EACH(PendingJob, pending_job, pending_jobs) {
        bool runs = !is_sweep || pending_job != first;
        if (runs && !(check_executor(config, pending_job->spec, error) &&
                      check_data(config, pending_job->spec, error) &&
                      choose_gpus(config, pending_job, &inventory, error) &&
                      gather_packs(config, first->dir, pending_job, error)))
            return NULL;
        if (!withhold_secrets(config, pending_job, error))
            return NULL;
    }
    return g_steal_pointer(&pending_jobs);
}

/* A sweep does not run, and has no executor. */
static const char *executor_of(const GPtrArray *pending_jobs, guint index)
{
    bool is_sweep = index == 0 && pending_jobs->len > 1;
    return is_sweep ? NULL : ((const PendingJob *)pending_jobs->pdata[index])->spec->executor;
}

const char *intake_lane(const GPtrArray *pending_jobs)
{
    for (guint i = 0; i < pending_jobs->len; i++)
        if (executor_of(pending_jobs, i))
            return executor_of(pending_jobs, i);
    return NULL;
}

bool intake_place(const Config *config, const GPtrArray *pending_jobs, GError **error)
{
    EACH(PendingJob, job, pending_jobs) {
        const Executor *executor = config_executor(config, executor_of(pending_jobs, job_index));
        if (executor->kind->place &&
            !(intake_make_dir(config, &job->dir, error) && executor->kind->place(executor, job->dir, error)))
            return false;
        if (job->dir && !sync_tree(job->dir, error))
            return false;
    }
    return true;
}

GPtrArray *intake_schedule(Intake *intake, GError **error)
{
    g_autoptr(GPtrArray) pending_jobs = begin(intake, error);
    if (!pending_jobs)
        return NULL;
    PendingJob *pending_job = pending_jobs->pdata[0];
    g_autoptr(Inventory) inventory = NULL;
    if (!pending_job->spec->schedule.cron)
        return fail_null(error, ERROR_INPUT,
                         "the spec has no \"schedule\": add a line such as schedule: {cron: \"0 2 * * *\"}");
    /* Its files may be new, so its next run is not to be skipped. */
    pending_job->submission->added = g_get_real_time();
    const Config *config = intake->config;
    bool is_ready =
        check_executor(config, pending_job->spec, error) && check_data(config, pending_job->spec, error) &&
        choose_gpus(config, pending_job, &inventory, error) && withhold_secrets(config, pending_job, error) &&
        check_key(pending_job, "schedule", pending_job->spec->name, error) &&
        intake_make_dir(config, &pending_job->dir, error) && sync_tree(pending_job->dir, error);
    return is_ready ? g_steal_pointer(&pending_jobs) : NULL;
}
