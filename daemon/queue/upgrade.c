#include "daemon/queue/upgrade.h"

#include <fcntl.h>

#include "daemon/executors/vault.h"
#include "daemon/store/scrub.h"
#include "schema/spec/spec.h"
#include "schema/util/fs.h"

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
    g_autoptr(json_t) schedules = scrub_list_schedules(store, error);
    for (size_t i = 0; i < json_array_size(schedules); i++) {
        const char *name = json_get_text(json_array_get(schedules, i), "name");
        g_autofree char *dir = config_schedule_dir(config, name);
        g_autoptr(Submission) stored =
            submission_from_json(json_object_get(json_array_get(schedules, i), "submission"), NULL);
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
    return schedules && scrub_runs(store, all, error);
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

/* A build's key also names its folder, and so is in the log. */
static void add_build_keys(Secrets *secrets, const json_t *keys)
{
    for (size_t i = 0; i < json_array_size(keys); i++)
        if (json_text_at(keys, i))
            secrets_add(secrets, json_text_at(keys, i), SECRET_SUSPECTED);
}

/* Gives the job the digests that it would get now, so that its series go on. */
static bool renew_digests(Store *store, const json_t *row, const Submission *submission, GError **error)
{
    int64_t id = json_get_int(row, "id");

    json_t *files = json_object_get(json_object_get(row, "environment"), "files");
    if (!files)
        return true;
    g_autofree char *spec_digest = withhold_spec_digest(submission);
    if (!scrub_spec_digest(store, id, spec_digest, error))
        return false;
    g_autoptr(Spec) spec = spec_load(submission, NULL);
    for (guint i = 0; spec && i < spec->variants->len; i++) {
        const Variant *variant = spec->variants->pdata[i];
        g_autofree char *masked = secrets_mask(NULL, variant->workload.text);
        if (streq(masked, variant->workload.text))
            continue;
        g_autofree char *digest = withhold_workload_digest(variant->workload.text, files);
        if (!scrub_workload_digest(store, id, variant->name, digest, error))
            return false;
    }
    return true;
}

/* Sets `*written` if it adds to the job's folder. */
static bool keep_secrets(const Config *config, OldJob *job, const json_t *row, const Submission *submission,
                         bool *written, GError **error)
{
    g_autofree char *dir = config_job_dir(config, job->id);
    g_autofree char *log = g_build_filename(dir, "log", NULL);

    job->secrets = vault_gather(config, submission);
    job->published = withhold_submission(job->secrets, submission);
    if (json_object_size(secrets_list(job->secrets)))
        add_build_keys(job->secrets, json_object_get(row, "build_keys"));
    if (job->published->withheld)
        set_text(&job->published->fingerprint, NULL);
    /* A cluster's scratch space may have been purged, and then the job has neither files nor a log. */
    if (g_file_test(dir, G_FILE_TEST_IS_SYMLINK) && !g_file_test(dir, G_FILE_TEST_EXISTS))
        return true;
    *written = *written || job->published->withheld || json_object_size(secrets_list(job->secrets));
    return (!job->published->withheld || vault_seal(dir, submission, error)) &&
           (!g_file_test(log, G_FILE_TEST_EXISTS) || vault_remember(dir, job->secrets, error));
}

static bool upgrade_page(Store *store, const Config *config, const json_t *rows, const Secrets *of_schedules,
                         GError **error)
{
    g_autoptr(GArray) jobs = g_array_new(false, false, sizeof(OldJob));
    g_array_set_clear_func(jobs, old_job_clear);
    bool written = false;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        g_autoptr(Submission) submission =
            submission_from_json(json_object_get(json_array_get(rows, i), "submission"), NULL);
        if (submission && submission->withheld)
            continue;
        OldJob job = { .id = json_get_int(json_array_get(rows, i), "id") };
        bool kept =
            !submission || keep_secrets(config, &job, json_array_get(rows, i), submission, &written, error);
        g_array_append_val(jobs, job);
        if (!kept || (job.published && job.published->withheld &&
                      !renew_digests(store, json_array_get(rows, i), submission, error)))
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
    for (int64_t last = 0;;) {
        g_autoptr(json_t) rows = scrub_list_jobs(store, last, error);
        if (json_array_size(rows) == 0)
            return rows != NULL;
        if (!upgrade_page(store, config, rows, of_schedules, error))
            return false;
        last = json_get_int(json_array_get(rows, json_array_size(rows) - 1), "id");
    }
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
