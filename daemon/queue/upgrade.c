#include "daemon/queue/upgrade.h"

#include <fcntl.h>

#include "daemon/executors/vault.h"
#include "daemon/store/jobs.h"
#include "daemon/store/scrub.h"

/* Jobs for each sync of the disk. */
enum { PAGE_JOBS = 500 };
static const char done_switch[] = "secrets_withheld";

/* What leaves the database must be on disk elsewhere first. */
static bool sync_state(const Config *config, GError **error)
{
    g_auto(Fd) fd = open(config->state_dir, O_RDONLY | O_CLOEXEC);
    return (fd >= 0 && syncfs(fd) == 0) || fail_errno(error, "sync", config->state_dir);
}

/* Adds the schedules' secrets to `all`. */
static bool upgrade_schedules(Store *store, const Config *config, Secrets *all, GError **error)
{
    g_autoptr(GPtrArray) names = scrub_schedule_names(store, error);
    if (!names)
        return false;
    EACH(const char, name, names) {
        g_autofree char *dir = config_schedule_dir(config, name);
        g_autoptr(Submission) stored = scrub_schedule_submission(store, name);
        g_autoptr(Submission) whole = stored ? vault_open(dir, stored, NULL) : NULL;
        if (!whole)
            continue;
        g_autoptr(Secrets) secrets = vault_gather(config, whole);
        g_autoptr(Submission) published = withhold_submission(secrets, whole);
        secrets_add_list(all, secrets_list(secrets));
        if (published->withheld && !(vault_seal(dir, whole, error) && sync_state(config, error) &&
                                     scrub_schedule(store, name, published, error)))
            return false;
    }
    return scrub_runs(store, all, error);
}

typedef struct {
    int64_t id;
    Secrets *secrets;
    Submission *published; /* NULL for a job that was imported, or stands for a schedule's run that failed */
} OldJob;

static void old_job_clear(void *data)
{
    OldJob *job = data;
    secrets_free(job->secrets);
    submission_free(job->published);
}

/* Sets `*written` if it adds to the job's folder. */
static bool keep_secrets(Store *store, const Config *config, OldJob *job, const Submission *submission,
                         bool *written, GError **error)
{
    g_autofree char *dir = config_job_dir(config, job->id);
    g_autofree char *log = g_build_filename(dir, JOB_LOG, NULL);
    g_autoptr(GPtrArray) keys = scrub_build_keys(store, job->id, error);
    if (!keys)
        return false;
    job->secrets = vault_gather(config, submission);
    job->published = withhold_submission(job->secrets, submission);
    bool has_secrets = json_object_size(secrets_list(job->secrets)) > 0;
    /* A build's key also names its folder, and so is in the log. */
    for (guint i = 0; has_secrets && i < keys->len; i++)
        secrets_add(job->secrets, keys->pdata[i], SECRET_SUSPECTED);
    if (job->published->withheld) {
        set_text(&job->published->fingerprint, NULL);
        if (!scrub_digests(store, job->id, submission, error))
            return false;
    }
    /* A cluster's scratch space may have been purged, and then the job has neither files nor a log. */
    if (g_file_test(dir, G_FILE_TEST_IS_SYMLINK) && !g_file_test(dir, G_FILE_TEST_EXISTS))
        return true;
    *written = *written || job->published->withheld || has_secrets;
    if (job->published->withheld && !vault_seal(dir, submission, error))
        return false;
    return !g_file_test(log, G_FILE_TEST_EXISTS) || vault_remember(dir, job->secrets, error);
}

static bool upgrade_page(Store *store, const Config *config, int64_t first, int64_t last,
                         const Secrets *of_schedules, GError **error)
{
    g_autoptr(GArray) jobs = g_array_new(false, false, sizeof(OldJob));
    g_array_set_clear_func(jobs, old_job_clear);
    bool written = false;
    for (int64_t id = first; id <= last; id++) {
        g_autoptr(GError) problem = NULL;
        g_autoptr(Submission) submission = jobs_submission(store, id, &problem);
        if (problem && problem->code != ERROR_INPUT)
            return fail(error, ERROR_FAILED, "%s", problem->message);
        if (submission && submission->withheld)
            continue;
        OldJob job = { .id = id };
        bool kept = !submission || keep_secrets(store, config, &job, submission, &written, error);
        g_array_append_val(jobs, job);
        if (!kept)
            return false;
    }
    if (written && !sync_state(config, error))
        return false;
    for (guint i = 0; i < jobs->len; i++) {
        const OldJob *job = &g_array_index(jobs, OldJob, i);
        if (!scrub_job(store, job->id, job->secrets ? job->secrets : of_schedules, job->published, error))
            return false;
    }
    return true;
}

static bool upgrade_jobs(Store *store, const Config *config, const Secrets *of_schedules, GError **error)
{
    int64_t last = jobs_last_id(store, error);
    for (int64_t first = 1; first <= last; first += PAGE_JOBS)
        if (!upgrade_page(store, config, first, MIN(first + PAGE_JOBS - 1, last), of_schedules, error))
            return false;
    return last >= 0;
}

bool upgrade_secrets(Store *store, const Config *config, GError **error)
{
    bool done;
    if (!store_get_switch(store, done_switch, &done, error))
        return false;
    if (done)
        return true;
    g_autoptr(Secrets) of_schedules = secrets_new();
    if (upgrade_schedules(store, config, of_schedules, error) &&
        upgrade_jobs(store, config, of_schedules, error) && scrub_free_space(store, error) &&
        store_set_switch(store, done_switch, true, error))
        return true;
    g_prefix_error(error, "moving secrets out of the database: ");
    return false;
}
