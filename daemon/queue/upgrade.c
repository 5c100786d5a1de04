#include "daemon/queue/upgrade.h"

#include <inttypes.h>

#include "daemon/queue/vault.h"
#include "daemon/store/scrub.h"
#include "schema/util/fs.h"

static const char done_switch[] = "secrets_withheld";

/* Adds the schedules' secrets to `all`. */
static bool upgrade_schedules(Store *store, const Config *config, Secrets *all, GError **error)
{
    g_autoptr(json_t) schedules = scrub_list_schedules(store, error);
    for (size_t i = 0; i < json_array_size(schedules); i++) {
        const char *name = json_get_text(json_array_get(schedules, i), "name");
        g_autofree char *dir = config_schedule_dir(config, name);
        g_autoptr(json_t) whole =
            vault_open(dir, json_object_get(json_array_get(schedules, i), "submission"), NULL);
        if (!whole)
            continue;
        g_autoptr(Secrets) secrets = vault_gather(config, whole);
        g_autoptr(json_t) published = withhold_submission(secrets, whole);
        secrets_add_list(all, secrets_list(secrets));
        if (published != whole &&
            !(vault_seal(dir, whole, error) && scrub_schedule(store, name, published, error)))
            return false;
    }
    return schedules && scrub_runs(store, all, error);
}

static bool upgrade_job(Store *store, const Config *config, int64_t id, const json_t *submission,
                        GError **error)
{
    if (json_get_bool(submission, "withheld"))
        return true;
    g_autofree char *dir = config_job_dir(config, id);
    g_autoptr(Secrets) secrets = vault_gather(config, submission);
    g_autoptr(json_t) published = withhold_submission(secrets, submission);
    /* A cluster's scratch space may have been purged, and then the job has neither files nor a log. */
    bool is_gone = g_file_test(dir, G_FILE_TEST_IS_SYMLINK) && !g_file_test(dir, G_FILE_TEST_EXISTS);
    if (published != submission && !is_gone && !vault_seal(dir, submission, error))
        return false;
    g_autofree char *log = g_build_filename(dir, "log", NULL);
    if (g_file_test(log, G_FILE_TEST_EXISTS) && !vault_remember(dir, secrets, error))
        return false;
    return scrub_job(store, id, secrets, published, error);
}

/* A job without a submission was imported, or stands for a schedule's run that failed. */
static bool upgrade_jobs(Store *store, const Config *config, const Secrets *of_schedules, int64_t *last,
                         GError **error)
{
    for (;;) {
        g_autoptr(json_t) jobs = scrub_list_jobs(store, *last, error);
        if (json_array_size(jobs) == 0)
            return jobs != NULL;
        for (size_t i = 0; i < json_array_size(jobs); i++) {
            const json_t *submission = json_object_get(json_array_get(jobs, i), "submission");
            *last = json_get_int(json_array_get(jobs, i), "id");
            if (!(json_is_object(submission) ? upgrade_job(store, config, *last, submission, error)
                                             : scrub_job(store, *last, of_schedules, NULL, error)))
                return false;
        }
    }
}

bool upgrade_secrets(Store *store, const Config *config, GError **error)
{
    bool done;
    if (!store_get_switch(store, done_switch, &done, error))
        return false;
    if (done)
        return true;
    int64_t last = 0;
    g_autoptr(Secrets) of_schedules = secrets_new();
    if (upgrade_schedules(store, config, of_schedules, error) &&
        upgrade_jobs(store, config, of_schedules, &last, error) && scrub_free_space(store, error) &&
        store_set_switch(store, done_switch, true, error))
        return true;
    g_prefix_error(error, "moving secrets out of the database: ");
    return false;
}
