#include "daemon/executors/slurm/shard_folders.h"

#include <fcntl.h>
#include <sys/sendfile.h>

#include "schema/logcap.h"
#include "schema/util/fs.h"

void shard_folders_forget(const Config *config, const Job *job)
{
    bool is_built = job->journal_offset > 0;
    g_autofree char *dir = folder_of(config, job->id, 0);
    g_autoptr(GDir) entries = g_dir_open(dir, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(dir, name, NULL);
        if (g_str_has_prefix(name, "shard-") || (!is_built && g_str_has_prefix(name, "journal-")))
            fs_remove(path, NULL);
    }
}

bool shard_folders_prepare(const Config *config, const Job *job, Submission *submission, int64_t shard,
                           int64_t shards, GError **error)
{
    static const char *const shared[] = { JOB_FILES,   JOB_SOURCES, JOB_CACHE_ENTRIES,
                                          JOB_TARGETS, JOB_DATA,    JOB_BUILD_TIME };
    JobDescription description = { .submission = submission,
                                   .shard = shard,
                                   .shards = shards,
                                   .build_here = config_executor(config, job->executor)->builds_there };
    if (!folder_describe(config, job, description, error))
        return false;
    g_autofree char *dir = folder_of(config, job->id, shard);
    for (size_t i = 0; shard && i < G_N_ELEMENTS(shared); i++) {
        g_autofree char *link = g_build_filename(dir, shared[i], NULL);
        g_autofree char *target = g_build_filename("..", shared[i], NULL);
        g_autofree char *original = g_build_filename(dir, target, NULL);
        if (access(original, F_OK) == 0 && symlink(target, link) < 0 && errno != EEXIST)
            return fail_errno(error, "create", link);
    }
    return true;
}

static void move_to_end(const char *from_dir, const char *to_dir, const char *name)
{
    g_autofree char *from_path = g_build_filename(from_dir, name, NULL);
    g_autofree char *to_path = g_build_filename(to_dir, name, NULL);
    g_auto(Fd) from = open(from_path, O_RDONLY | O_CLOEXEC);
    g_auto(Fd) to = from < 0 ? -1 : open(to_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (to < 0 || lseek(to, 0, SEEK_END) < 0)
        return;
    ssize_t sent = 1;
    while (sent > 0)
        sent = sendfile(to, from, NULL, 1 << 20);
    if (sent == 0)
        unlink(from_path);
}

void shard_folders_merge(const Config *config, int64_t job, int64_t shards)
{
    g_autofree char *whole = folder_of(config, job, 0);
    g_autofree char *whole_log = g_build_filename(whole, JOB_LOG, NULL);
    for (int64_t shard = 1; shard < shards; shard++) {
        g_autofree char *own = folder_of(config, job, shard);
        g_autofree char *own_log = g_build_filename(own, JOB_LOG, NULL);
        logcap_compact(own_log, config->max_log_bytes);
        move_to_end(own, whole, JOB_LOG);
        logcap_trim(whole_log, config->max_log_bytes);
        move_to_end(own, whole, JOB_TIMELINE);
        move_to_end(own, whole, JOB_OUTPUTS);
        move_to_end(own, whole, JOB_ARTIFACTS);
    }
}
