/* The daemon's part of `matrixctl debug`: a folder like the job's, and its device, for as long as the
 * connection lasts. The client runs matrix-run there, since the tool needs the user's terminal. */
#include <inttypes.h>
#include <pwd.h>

#include "daemon/executors/filestore.h"
#include "daemon/executors/folder.h"
#include "daemon/executors/vault.h"
#include "daemon/server/session.h"
#include "schema/journal.h"
#include "schema/util/fs.h"

/* The folder has secrets, and what runs there writes to the cache. Not even root will do, whose files the
 * daemon could not remove. */
static bool check_user(const Session *session, GError **error)
{
    if (connection_user(session->connection) == geteuid())
        return true;
    const struct passwd *own = getpwuid(geteuid());
    g_autofree char *user = own ? g_strdup(own->pw_name) : g_strdup_printf("'#%d'", (int)geteuid());
    return fail(error, ERROR_INPUT,
                "the daemon runs as another user, and its builds and secrets are for that user alone\nhint: "
                "use `sudo -u %s matrixctl debug ...`, or submit the job to a daemon of your own",
                user);
}

static bool check_job(const Job *job, GError **error)
{
    if (job->members)
        return fail(error, ERROR_INPUT,
                    "job %" PRId64 " is a sweep: name one of its jobs, %" PRId64 " to %" PRId64, job->id,
                    job->id + 1, job->id + job->members);
    if (job->executor)
        return fail(error, ERROR_INPUT,
                    "job %" PRId64 " was sent to the executor \"%s\", and only this host's devices can be "
                    "held\nhint: submit the spec without its executor, here or to a daemon on one of that "
                    "cluster's nodes",
                    job->id, job->executor);
    if (!job_state_is_final(job->state))
        return fail(error, ERROR_INPUT, "job %" PRId64 " has not ended: wait for it, or cancel it", job->id);
    return true;
}

static bool add_link(const char *dir, const char *name, const char *target, GError **error)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    return symlink(target, path) == 0 || fail_errno(error, "create", path);
}

/* gc may have taken the list of cache entries, and the job's own links to its commits. */
static bool add_inputs(const Config *config, const char *job_dir, const char *dir, GError **error)
{
    g_autofree char *files = g_build_filename(job_dir, JOB_FILES, NULL);
    g_autofree char *entries = g_build_filename(job_dir, JOB_CACHE_ENTRIES, NULL);
    g_autofree char *copy = g_build_filename(dir, JOB_CACHE_ENTRIES, NULL);
    fs_copy(entries, copy, NULL);
    return add_link(dir, JOB_FILES, files, error) && add_link(dir, JOB_SOURCES, config->sources_dir, error);
}

static bool describe(const Config *config, const Job *job, const Submission *published, DebugPlan *plan,
                     const char *dir, GError **error)
{
    g_autofree char *job_dir = config_job_dir(config, job->id);
    g_autofree char *mark = g_build_filename(job_dir, FILES_REMOVED, NULL);
    g_autoptr(Submission) submission = folder_submission(config, job->id, published, error);
    if (!submission || !filestore_check(job_dir, error) || !add_inputs(config, job_dir, dir, error))
        return false;
    plan->lacks_files = g_file_test(mark, G_FILE_TEST_IS_SYMLINK);
    g_auto(GStrv) env = vault_environment(config, submission);
    g_ptr_array_set_size(plan->environment, 0);
    for (char **variable = env; *variable; variable++) {
        g_auto(GStrv) parts = g_strsplit(*variable, "=", 2);
        pairs_add(plan->environment, parts[0], parts[1]);
    }
    JobDescription description = { .format = JOURNAL_FORMAT,
                                   .job = job->id,
                                   .attempt = job->attempt,
                                   .seed = job->seed,
                                   .cache = config->cache_dir,
                                   .submission = submission,
                                   .cpus = config->cpus,
                                   .debug = plan };
    return job_folder_write(dir, &description, error);
}

static bool fill_folder(Chore *chore, GError **error)
{
    Session *session = chore->session;
    g_autoptr(DebugPlan) plan = debug_plan_from_json(chore->request, error);
    if (!plan)
        return false;
    g_autofree char *dir = g_build_filename(session->config->staging_dir, DEBUG_FOLDER_PREFIX "XXXXXX", NULL);
    if (!fs_make_parent(dir, error))
        return false;
    if (!g_mkdtemp(dir))
        return fail_errno(error, "create a folder in", session->config->staging_dir);
    if (!describe(session->config, &chore->job, chore->data, plan, dir, error)) {
        fs_remove(dir, NULL);
        return false;
    }
    session->debug_dir = g_steal_pointer(&dir);
    return true;
}

static bool claim_device(Chore *chore, GError **error)
{
    const Submission *published = chore->data;
    g_autofree char *holder = g_strdup_printf("debug (job %" PRId64 ")", chore->job.id);
    devices_claim(chore->session, published->gpus, holder);
    return true;
}

bool debug_open(Session *session, json_t *request, GError **error)
{
    Chore chore = { .run = fill_folder, .finish = claim_device, .free_data = submission_free };
    if (!devices_may_claim(session, error) || !session_find_job(session, request, &chore.job, error) ||
        !check_job(&chore.job, error) || !check_user(session, error))
        return false;
    chore.data = jobs_submission(session->server->store, chore.job.id, error);
    if (!chore.data)
        return false;
    session_start_chore(session, request, NULL, chore);
    return true;
}

void debug_close(Session *session)
{
    if (session->debug_dir)
        fs_remove(session->debug_dir, NULL);
    g_clear_pointer(&session->debug_dir, g_free);
}
