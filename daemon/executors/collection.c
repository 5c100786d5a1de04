#include "daemon/executors/collection.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "daemon/executors/disk.h"
#include "daemon/executors/errand.h"
#include "daemon/executors/file_survey.h"
#include "daemon/executors/filestore.h"
#include "daemon/executors/vault.h"
#include "daemon/store/jobs.h"
#include "schema/util/fs.h"

/* A client asks whether a commit is here some time before it submits the job that needs it. */
static const int64_t pack_grace_ns = 600 * SECOND_NS;
/* How far a file server's clock may be ahead of ours. */
static const int64_t clock_skew_ns = 3600 * SECOND_NS;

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
    const Config *config;
    Collection *collection;
    GArray *items;
    GHashTable *unfinished; /* the set of those jobs' ids */
    int64_t last_job;       /* that the database had */
    GHashTable *snapshots;  /* the set of commits that hold uncommitted changes */
    int64_t cutoff_ns;      /* when the oldest job started that uses this host's cache */
    int64_t any_cutoff_ns;  /* and the oldest of all */
    FileSurvey *files;
} Survey;

/* To be called before a path is touched. NULL is anywhere. */
static void go_to(const Survey *survey, const char *path)
{
    bool is_here = path && g_str_has_prefix(path, survey->config->state_dir);
    EACH(const Executor, executor, survey->config->executors)
        if (is_here && executor->work_dir && g_str_has_prefix(path, executor->work_dir))
            is_here = false;
    errand_note_step(!is_here || g_file_test(path, G_FILE_TEST_IS_SYMLINK));
}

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
    static const char *const kept[] = { JOB_FILES, FILES_REMOVED, VAULT_SUBMISSION, VAULT_SECRETS, NULL };
    int64_t bytes = 0;
    bool emptied = removing;
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *child = g_build_filename(path, name, NULL);
        if (g_strv_contains(kept, name))
            continue;
        bytes += streq(name, JOB_SOURCES) ? 0 : tree_bytes(child);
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

/* A build takes every opening of its folders for its own, and so would never be reused if they were walked.
 */
static bool is_being_built(const char *entry)
{
    g_autofree char *mark = g_build_filename(entry, "complete", NULL);
    g_autofree char *lock_path = g_strconcat(entry, ".lock", NULL);
    if (access(mark, F_OK) == 0 && !modified_ns(entry, ".unfinished"))
        return false;
    g_auto(Fd) lock = fs_lock(lock_path, false);
    return lock < 0 && errno == EWOULDBLOCK;
}

static void survey_folder(Survey *survey, ItemKind kind, const char *parent, const char *folder,
                          int64_t cutoff_ns)
{
    g_autofree char *path = g_build_filename(parent, folder, NULL);
    go_to(survey, path);
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        if (kind == ITEM_CACHE_ENTRY && strchr(name, '.'))
            continue;
        Item item = { .kind = kind, .path = g_build_filename(path, name, NULL), .cutoff_ns = cutoff_ns };
        go_to(survey, item.path);
        if (kind == ITEM_CACHE_ENTRY && is_being_built(item.path)) {
            item_clear(&item);
            continue;
        }
        item.used_ns = last_use_ns(kind, item.path);
        item.bytes = kind == ITEM_JOB ? visit_job(item.path, false) : tree_bytes(item.path);
        survey->collection->kept_bytes += item.bytes;
        g_autofree char *stem = g_strndup(name, strcspn(name, "."));
        int64_t id = g_ascii_strtoll(name, NULL, 10);
        bool is_snapshot = kind == ITEM_PACK && g_hash_table_contains(survey->snapshots, stem);
        bool is_unfinished =
            kind == ITEM_JOB && (id > survey->last_job || g_hash_table_contains(survey->unfinished, &id));
        if (is_snapshot)
            survey->collection->uncommitted_bytes += item.bytes;
        if (kind == ITEM_JOB && !is_unfinished)
            file_survey_add_finished_job(survey->files, item.path);
        if (item.bytes && !is_snapshot && !is_unfinished)
            g_array_append_val(survey->items, item);
        else
            item_clear(&item);
    }
}

static void survey_all(Survey *survey)
{
    const Config *config = survey->config;
    g_autoptr(GPtrArray) caches = texts_new();
    g_autoptr(GPtrArray) roots = texts_new();
    texts_add(caches, config->cache_dir);
    texts_add(roots, config->state_dir);
    EACH(const Executor, executor, config->executors) {
        texts_add_once(caches, executor->cache_dir);
        if (executor->work_dir)
            texts_add_once(roots, executor->work_dir);
    }
    EACH(const char, cache, caches) {
        int64_t cutoff_ns = streq(cache, config->cache_dir) ? survey->cutoff_ns : survey->any_cutoff_ns;
        survey_folder(survey, ITEM_CACHE_ENTRY, cache, "builds", cutoff_ns);
        survey_folder(survey, ITEM_CACHE, cache, "names", cutoff_ns);
    }
    survey_folder(survey, ITEM_JOB, config->jobs_dir, NULL, survey->cutoff_ns);
    survey_folder(survey, ITEM_PACK, config->sources_dir, NULL, survey->cutoff_ns);
    EACH(const char, root, roots) {
        go_to(survey, root);
        file_survey_add_store(survey->files, root);
    }
    EACH(const StoredFile, file, file_survey_files(survey->files)) {
        Item item = { .kind = ITEM_FILE, .used_ns = file->used_ns, .bytes = file->bytes, .file = file };
        survey->collection->kept_bytes += file->bytes;
        if (!file->is_code && file->other_links == 0)
            g_array_append_val(survey->items, item);
    }
}

static void note_start(Survey *survey, const char *executor, int64_t started_ns)
{
    /* If the clock has been set back since, nothing shows what the job is using. */
    if (started_ns > g_get_real_time() * MICROSECOND_NS)
        started_ns = 0;
    survey->any_cutoff_ns = MIN(survey->any_cutoff_ns, started_ns);
    if (streq(config_executor(survey->config, executor)->cache_dir, survey->config->cache_dir))
        survey->cutoff_ns = MIN(survey->cutoff_ns, started_ns);
}

static void note_unfinished(Survey *survey, Job *job)
{
    g_hash_table_add(survey->unfinished, &job->id);
    if (job->started_at)
        note_start(survey, job->executor, (job->started_at - 1) * SECOND_NS);
}

/* What `matrixctl debug` uses is kept like an unfinished job's. */
static void note_debugging(Survey *survey)
{
    const char *staging_dir = survey->config->staging_dir;
    g_autoptr(GDir) dir = g_dir_open(staging_dir, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(staging_dir, name, JOB_DESCRIPTION, NULL);
        int64_t written_ns = g_str_has_prefix(name, DEBUG_FOLDER_PREFIX) ? modified_ns(path, "") : 0;
        if (written_ns)
            note_start(survey, NULL, written_ns);
    }
}

static int by_turn(const void *a, const void *b)
{
    const Item *first = a, *second = b;
    if ((first->kind >= ITEM_PACK) != (second->kind >= ITEM_PACK))
        return first->kind >= ITEM_PACK ? 1 : -1;
    return (first->used_ns > second->used_ns) - (first->used_ns < second->used_ns);
}

/* A build takes the entry's lock before it notes its use, so under that lock the time of use can be trusted.
 */
static bool evict_cache_entry(const Item *item, bool dry_run)
{
    g_autofree char *lock_path = g_strconcat(item->path, ".lock", NULL);
    g_autofree char *mark = g_build_filename(item->path, "complete", NULL);
    g_auto(Fd) lock = fs_lock(lock_path, false);
    if (lock < 0 || (access(mark, F_OK) == 0 && last_use_ns(item->kind, item->path) >= item->cutoff_ns))
        return false;
    return dry_run || (fs_remove(mark, NULL) && fs_remove(item->path, NULL));
}

static bool evict(const Item *item, bool dry_run)
{
    switch (item->kind) {
    case ITEM_CACHE_ENTRY:
        return evict_cache_entry(item, dry_run);
    case ITEM_JOB:
        visit_job(item->path, !dry_run);
        return true;
    case ITEM_FILE:
        return dry_run || stored_file_remove(item->file);
    default:
        return last_use_ns(item->kind, item->path) < item->cutoff_ns &&
               (dry_run || fs_remove(item->path, NULL));
    }
}

bool collection_run(const Config *config, Collection *collection, GError **error)
{
    /* Files' times come from the coarse clock. */
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    int64_t now_ns = now.tv_sec * SECOND_NS + now.tv_nsec;
    g_autoptr(Store) store = store_open_reader(config->database, error);
    g_autoptr(GPtrArray) jobs = store ? jobs_unfinished(store, error) : NULL;
    g_autoptr(GPtrArray) commits = jobs ? jobs_snapshots(store, error) : NULL;
    if (!commits)
        return false;
    g_autoptr(GArray) items = g_array_new(false, false, sizeof(Item));
    g_array_set_clear_func(items, item_clear);
    g_autoptr(GHashTable) unfinished = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GHashTable) snapshots = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(FileSurvey) files = file_survey_new();
    Survey survey = { config,    collection, items,  unfinished, jobs_last_id(store, NULL),
                      snapshots, now_ns,     now_ns, files };
    /* An open reader would keep the write-ahead log growing. */
    store_free(g_steal_pointer(&store));
    EACH(Job, job, jobs)
        note_unfinished(&survey, job);
    note_debugging(&survey);
    EACH(char, commit, commits)
        g_hash_table_add(snapshots, commit);
    survey_all(&survey);
    g_array_sort(items, by_turn);
    for (guint i = 0; i < items->len; i++) {
        const Item *item = &g_array_index(items, Item, i);
        bool is_over = collection->kept_bytes > collection->max_bytes;
        if (!is_over && (item->kind > ITEM_CACHE || collection->dry_run))
            continue;
        go_to(&survey, item->path);
        /* What can be made again also goes if its disk is full, whatever filled it. */
        if (!is_over && disk_check_room(item->path, NULL))
            continue;
        int64_t bytes = evict(item, collection->dry_run) ? item->bytes : 0;
        collection->freed_bytes += bytes;
        collection->kept_bytes -= bytes;
    }
    return true;
}
