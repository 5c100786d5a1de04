#include "daemon/executors/folder.h"

#include <inttypes.h>

#include "daemon/executors/filestore.h"
#include "daemon/executors/vault.h"
#include "schema/journal.h"
#include "schema/util/fs.h"

char *folder_of(const Config *config, int64_t job, int64_t shard)
{
    g_autofree char *own = config_job_dir(config, job);
    /* A cluster's job lives in the executor's folder, and here there is only a link. */
    g_autofree char *target = g_file_read_link(own, NULL);
    const char *dir = target ? target : own;
    return shard ? g_strdup_printf("%s/shard-%" PRId64, dir, shard) : g_strdup(dir);
}

Submission *folder_submission(const Config *config, int64_t job, const Submission *published, GError **error)
{
    g_autofree char *dir = config_job_dir(config, job);
    return vault_open(dir, published, error);
}

Secrets *folder_secrets(const Config *config, int64_t job)
{
    g_autofree char *dir = config_job_dir(config, job);
    return vault_recall(dir);
}

char *folder_log_tail(const Config *config, int64_t job, int64_t shard)
{
    enum { LINES = 10 };
    g_autofree char *dir = folder_of(config, job, shard);
    g_autofree char *path = g_build_filename(dir, JOB_LOG, NULL);
    g_autofree char *tail = fs_tail(path, 0, LINES);
    g_autoptr(Secrets) secrets = folder_secrets(config, job);
    return secrets_mask(secrets, tail);
}

bool folder_describe(const Config *config, const Job *job, JobDescription description, GError **error)
{
    const Executor *executor = config_executor(config, job->executor);
    description.format = JOURNAL_FORMAT;
    description.job = job->id;
    description.attempt = job->attempt;
    description.seed = job->seed;
    description.cache = (char *)executor->cache_dir;
    description.max_log_bytes = config->max_log_bytes;
    description.cuda_arch = (char *)executor->cuda_arch;
    description.foreign = config->foreign;
    g_autofree char *job_dir = folder_of(config, job->id, 0);
    g_autofree char *dir = folder_of(config, job->id, description.shard);
    g_autoptr(Secrets) secrets = vault_gather(config, description.submission);
    g_autofree char *list = g_build_filename(job_dir, VAULT_SECRETS, NULL);
    if (!filestore_check(job_dir, error) || !vault_remember(job_dir, secrets, error))
        return false;
    if (g_file_test(list, G_FILE_TEST_EXISTS) && !fs_sync(list, error))
        return false;
    return job_folder_write(dir, &description, error);
}

int64_t folder_last_job(const Config *config)
{
    int64_t last = 0;
    g_autoptr(GDir) entries = g_dir_open(config->jobs_dir, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        int64_t id = g_ascii_strtoll(name, NULL, 10);
        last = MAX(last, id);
    }
    return last;
}
