#include "daemon/executors/folder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/sendfile.h>

#include "daemon/executors/filestore.h"
#include "daemon/executors/vault.h"
#include "schema/job_folder.h"
#include "schema/journal.h"
#include "schema/logcap.h"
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

Spec *folder_spec(const Config *config, int64_t job, const Submission *published, GError **error)
{
    g_autoptr(Submission) submission = folder_submission(config, job, published, error);
    return submission ? spec_load(submission, error) : NULL;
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
    g_autofree char *path = g_build_filename(dir, "log", NULL);
    g_autofree char *tail = fs_tail(path, 0, LINES);
    g_autoptr(Secrets) secrets = folder_secrets(config, job);
    return secrets_mask(secrets, tail);
}

/* `description` has what depends on where the stage runs. It borrows what it points to. */
static bool describe(const Config *config, const Job *job, const Submission *submission, const char *dir,
                     JobDescription description, GError **error)
{
    const json_t *executor = json_object_get(config->executors, job->executor);
    description.format = JOURNAL_FORMAT;
    description.job = job->id;
    description.attempt = job->attempt;
    description.seed = job->seed;
    description.cache = (char *)json_get_text_or(executor, "cache_dir", config->cache_dir);
    description.max_log_bytes = config->max_log_bytes;
    description.cuda_arch = (char *)json_get_text(executor, "cuda_arch");
    description.foreign = config->foreign;
    description.submission = (Submission *)submission;
    g_autofree char *job_dir = folder_of(config, job->id, 0);
    g_autoptr(Secrets) secrets = vault_gather(config, submission);
    g_autofree char *list = g_build_filename(job_dir, VAULT_SECRETS, NULL);
    return filestore_check(job_dir, error) && vault_remember(job_dir, secrets, error) &&
           (json_object_size(secrets_list(secrets)) == 0 || fs_sync(list, error)) &&
           job_folder_write(dir, &description, error);
}

bool folder_prepare(const Config *config, const Job *job, const Submission *submission, const char *gpu,
                    GError **error)
{
    g_autofree char *dir = folder_of(config, job->id, 0);
    g_autofree char *journal = journal_path(dir, job->attempt);
    /* After a power cut, the database may have forgotten an attempt whose journal reached the disk. */
    return describe(config, job, submission, dir,
                    (JobDescription){ .gpu = (char *)gpu, .cpus = config->cpus }, error) &&
           (job->state != JOB_BUILDING || fs_remove(journal, error));
}

bool folder_prepare_shard(const Config *config, const Job *job, const Submission *submission, int64_t shard,
                          int64_t shards, GError **error)
{
    static const char *const shared[] = { JOB_FILES, JOB_SOURCES, JOB_CACHE_ENTRIES, JOB_TARGETS,
                                          JOB_BUILD_TIME };
    g_autofree char *dir = folder_of(config, job->id, shard);
    JobDescription more = { .shard = shard,
                            .shards = shards,
                            .build_here = config_builds_on_node(config, job->executor) };
    if (!describe(config, job, submission, dir, more, error))
        return false;
    for (size_t i = 0; shard && i < G_N_ELEMENTS(shared); i++) {
        g_autofree char *link = g_build_filename(dir, shared[i], NULL);
        g_autofree char *target = g_build_filename("..", shared[i], NULL);
        g_autofree char *original = g_build_filename(dir, target, NULL);
        if (access(original, F_OK) == 0 && symlink(target, link) < 0 && errno != EEXIST)
            return fail_errno(error, "create", link);
    }
    return true;
}

void folder_merge_shard(const Config *config, int64_t job, int64_t shard)
{
    static const char *const names[] = { "log", "timeline.jsonl", "outputs.jsonl" };
    g_autofree char *own = folder_of(config, job, shard);
    g_autofree char *whole = folder_of(config, job, 0);
    for (size_t i = 0; shard && i < G_N_ELEMENTS(names); i++) {
        g_autofree char *from_path = g_build_filename(own, names[i], NULL);
        g_autofree char *to_path = g_build_filename(whole, names[i], NULL);
        if (streq(names[i], "log"))
            logcap_compact(from_path, config->max_log_bytes);
        g_auto(Fd) from = open(from_path, O_RDONLY | O_CLOEXEC);
        g_auto(Fd) to = from < 0 ? -1 : open(to_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        ssize_t sent = to < 0 || lseek(to, 0, SEEK_END) < 0 ? -1 : 1;
        while (sent > 0)
            sent = sendfile(to, from, NULL, 1 << 20);
        if (sent == 0)
            unlink(from_path);
        if (streq(names[i], "log"))
            logcap_trim(to_path, config->max_log_bytes);
    }
}

void folder_forget_shards(const Config *config, const Job *job)
{
    g_autofree char *dir = folder_of(config, job->id, 0);
    g_autoptr(GDir) entries = g_dir_open(dir, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(dir, name, NULL);
        if (g_str_has_prefix(name, "shard-") || g_str_has_prefix(name, "journal-"))
            fs_remove(path, NULL);
    }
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
