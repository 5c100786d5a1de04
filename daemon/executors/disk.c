#include "daemon/executors/disk.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "daemon/executors/file_survey.h"
#include "daemon/executors/filestore.h"
#include "daemon/executors/vault.h"
#include "daemon/store/jobs.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

/* New work stops while there is still room to finish what is running, and to record it. */
enum { RESERVE_BYTES = 32 << 20 };
/* A client asks whether a commit is here some time before it submits the job that needs it. */
static const int64_t pack_grace_ns = 600 * SECOND_NS;
/* How far a file server's clock may be ahead of ours. */
static const int64_t clock_skew_ns = 3600 * SECOND_NS;

static bool check_room(const char *dir, GError **error)
{
    double total, left = fs_free_bytes(dir, &total);
    return left >= MIN(RESERVE_BYTES, total / 10) ||
           fail(error, ERROR_FAILED, "the disk of %s is full: make room, as with `matrixctl gc --max-size 0`",
                dir);
}

bool disk_check_room(const Config *config, GError **error)
{
    return check_room(config->state_dir, error);
}

bool disk_check_executor(const Config *config, const char *executor, GError **error)
{
    const char *dir = json_get_text(json_object_get(config->executors, executor), "work_dir");
    return !dir || check_room(dir, error);
}

/* Commits and files go last, since they may not be had again. */
typedef enum { ITEM_CACHE_ENTRY, ITEM_CACHE, ITEM_JOB, ITEM_PACK, ITEM_FILE } ItemKind;

typedef struct {
    ItemKind kind;
    char *path;
    int64_t used_ns, bytes;
    int64_t cutoff_ns; /* if it has been used since, it may be in use */
    const StoredFile *file;
} Item;

typedef struct {
    GArray *items;
    json_t *unfinished; /* ids, as a set */
    int64_t cutoff_ns,
        cluster_cutoff_ns; /* when the oldest job started that uses this host's cache, and any job */
    int64_t total_bytes;
    json_t *snapshots; /* the set of commits that hold uncommitted changes */
    int64_t snapshot_bytes;
    FileSurvey *files;
} Survey;

static void item_clear(void *item)
{
    g_free(((Item *)item)->path);
}

static int64_t modified_ns(const char *path, const char *suffix)
{
    struct stat status;
    g_autofree char *whole = g_strconcat(path, suffix, NULL);
    return stat(whole, &status) == 0 ? fs_modified_ns(&status) : 0;
}

static int64_t tree_bytes(const char *path)
{
    struct stat status;
    if (lstat(path, &status) < 0)
        return 0;
    int64_t bytes = status.st_blocks * 512;
    g_autoptr(GDir) dir = S_ISDIR(status.st_mode) ? g_dir_open(path, 0, NULL) : NULL;
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *child = g_build_filename(path, name, NULL);
        bytes += tree_bytes(child);
    }
    return bytes;
}

/* Everything in a finished job's folder but what a rerun needs. Its packs are links, and take no room. */
static int64_t visit_job(const char *path, bool removing)
{
    static const char *const kept[] = { "files", FILES_REMOVED, VAULT_SUBMISSION, VAULT_SECRETS, NULL };
    int64_t bytes = 0;
    bool emptied = removing;
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *child = g_build_filename(path, name, NULL);
        if (g_strv_contains(kept, name))
            continue;
        bytes += streq(name, "sources") ? 0 : tree_bytes(child);
        if (removing && !fs_remove(child, NULL))
            emptied = false;
    }
    /* A log must never be there without the list of what to mask in it. */
    g_autofree char *secrets = g_build_filename(path, VAULT_SECRETS, NULL);
    if (emptied)
        fs_remove(secrets, NULL);
    return bytes;
}

/* What was stamped by a clock that has since been set back counts as the oldest, or it would never go. */
static int64_t last_use_ns(ItemKind kind, const char *path)
{
    int64_t used_ns = modified_ns(path, kind == ITEM_CACHE_ENTRY ? ".lock" : "");
    if (used_ns > g_get_real_time() * MICROSECOND_NS + clock_skew_ns)
        return 0;
    return used_ns + (kind == ITEM_PACK ? pack_grace_ns : 0);
}

static void survey_folder(Survey *survey, ItemKind kind, const char *parent, const char *folder,
                          int64_t cutoff_ns)
{
    g_autofree char *path = g_build_filename(parent, folder, NULL);
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        if (kind == ITEM_CACHE_ENTRY && strchr(name, '.'))
            continue;
        Item item = { kind, g_build_filename(path, name, NULL), 0, 0, cutoff_ns, NULL };
        item.used_ns = last_use_ns(kind, item.path);
        item.bytes = kind == ITEM_JOB ? visit_job(item.path, false) : tree_bytes(item.path);
        survey->total_bytes += item.bytes;
        g_autofree char *stem = g_strndup(name, strcspn(name, "."));
        bool is_snapshot = kind == ITEM_PACK && json_object_get(survey->snapshots, stem);
        bool is_unfinished =
            kind == ITEM_JOB && (json_object_get(survey->unfinished, name) ||
                                 g_ascii_strtoll(name, NULL, 10) > json_get_int(survey->unfinished, "last"));
        survey->snapshot_bytes += is_snapshot ? item.bytes : 0;
        if (kind == ITEM_JOB && !is_unfinished)
            file_survey_add_finished_job(survey->files, item.path);
        if (item.bytes && !is_snapshot && !is_unfinished)
            g_array_append_val(survey->items, item);
        else
            item_clear(&item);
    }
}

/* To be called once the jobs' folders have been surveyed. */
static void survey_files(Survey *survey, const Config *config)
{
    g_autoptr(json_t) roots = json_pack("[s]", config->state_dir);
    const char *name;
    json_t *executor;
    json_object_foreach(config->executors, name, executor)
        json_append_once(roots, json_get_text(executor, "work_dir"));
    for (size_t i = 0; i < json_array_size(roots); i++)
        file_survey_add_store(survey->files, json_text_at(roots, i));
    const GPtrArray *files = file_survey_files(survey->files);
    EACH(const StoredFile, file, files) {
        Item item = { .kind = ITEM_FILE, .used_ns = file->used_ns, .bytes = file->bytes, .file = file };
        survey->total_bytes += file->bytes;
        if (!file->is_code && file->other_links == 0)
            g_array_append_val(survey->items, item);
    }
}

static bool survey_jobs(Survey *survey, const Config *config, GError **error)
{
    g_autoptr(Store) store = store_open_reader(config->database, error);
    g_autoptr(json_t) jobs = store ? jobs_unfinished(store, error) : NULL;
    const json_t *job;
    size_t index;
    json_array_foreach(jobs, index, job) {
        json_object_set_new(survey->unfinished, json_get_text(job, "id"), json_true());
        int64_t started_ns =
            json_get_int(job, "started_at") ? (json_get_int(job, "started_at") - 1) * SECOND_NS : INT64_MAX;
        /* If the clock has been set back since, nothing shows what the job is using. */
        if (started_ns != INT64_MAX && started_ns > g_get_real_time() * MICROSECOND_NS)
            started_ns = 0;
        survey->cluster_cutoff_ns = MIN(survey->cluster_cutoff_ns, started_ns);
        if (!json_get_text(job, "executor"))
            survey->cutoff_ns = MIN(survey->cutoff_ns, started_ns);
    }
    if (!jobs)
        return false;
    json_set_int(survey->unfinished, "last", jobs_last_id(store, NULL));
    return json_object_update_new(survey->snapshots, jobs_snapshots(store, error)) == 0;
}

static int by_turn(const void *a, const void *b)
{
    const Item *first = a, *second = b;
    if ((first->kind >= ITEM_PACK) != (second->kind >= ITEM_PACK))
        return first->kind >= ITEM_PACK ? 1 : -1;
    return (first->used_ns > second->used_ns) - (first->used_ns < second->used_ns);
}

/* A build takes the cache entry's lock before it notes its use, so under that lock the time of use can be
 * trusted.
 */
static bool evict(const Item *item, bool dry_run)
{
    if (item->kind == ITEM_FILE)
        return dry_run || stored_file_remove(item->file);
    g_autofree char *lock_path = g_strconcat(item->path, ".lock", NULL);
    g_autofree char *mark = g_build_filename(item->path, "complete", NULL);
    g_auto(Fd) lock = item->kind == ITEM_CACHE_ENTRY ? fs_lock(lock_path, false) : -1;
    bool abandoned = lock >= 0 && access(mark, F_OK) < 0;
    if (item->kind != ITEM_JOB && !abandoned &&
        ((item->kind == ITEM_CACHE_ENTRY && lock < 0) ||
         last_use_ns(item->kind, item->path) >= item->cutoff_ns))
        return false;
    if (item->kind == ITEM_JOB)
        visit_job(item->path, !dry_run);
    return dry_run || item->kind == ITEM_JOB ||
           ((item->kind != ITEM_CACHE_ENTRY || fs_remove(mark, NULL)) && fs_remove(item->path, NULL));
}

json_t *disk_collect(const Config *config, int64_t max_bytes, bool dry_run, GError **error)
{
    g_autoptr(GArray) items = g_array_new(false, false, sizeof(Item));
    g_autoptr(json_t) unfinished = json_object();
    g_autoptr(GPtrArray) caches = config_cache_dirs(config);
    g_array_set_clear_func(items, item_clear);
    /* Files' times come from the coarse clock. */
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    int64_t now_ns = now.tv_sec * SECOND_NS + now.tv_nsec;
    g_autoptr(json_t) snapshots = json_object();
    g_autoptr(FileSurvey) files = file_survey_new();
    Survey survey = { items, unfinished, now_ns, now_ns, .snapshots = snapshots, .files = files };
    if (!survey_jobs(&survey, config, error))
        return NULL;
    EACH(const char, cache, caches) {
        int64_t cutoff_ns = cache == config->cache_dir ? survey.cutoff_ns : survey.cluster_cutoff_ns;
        survey_folder(&survey, ITEM_CACHE_ENTRY, cache, "builds", cutoff_ns);
        survey_folder(&survey, ITEM_CACHE, cache, "names", cutoff_ns);
    }
    survey_folder(&survey, ITEM_JOB, config->jobs_dir, NULL, survey.cutoff_ns);
    survey_folder(&survey, ITEM_PACK, config->sources_dir, NULL, survey.cutoff_ns);
    survey_files(&survey, config);
    g_array_sort(items, by_turn);
    int64_t freed = 0;
    for (guint i = 0; i < items->len; i++) {
        const Item *item = &g_array_index(items, Item, i);
        /* What can be made again also goes if its disk is full, whatever filled it. */
        bool due = survey.total_bytes - freed > max_bytes ||
                   (item->kind <= ITEM_CACHE && !dry_run && !check_room(item->path, NULL));
        freed += due && evict(item, dry_run) ? item->bytes : 0;
    }
    return json_pack("{sI sI sI sI}", "freed_bytes", (json_int_t)freed, "kept_bytes",
                     (json_int_t)(survey.total_bytes - freed), "uncommitted_bytes",
                     (json_int_t)survey.snapshot_bytes, "max_bytes", (json_int_t)max_bytes);
}
