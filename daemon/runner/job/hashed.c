/* The cache's hashed/ has a memo for each file or folder: pairs of a file's name and stamp, and its digest.
 * It is replaced whole and never locked, since a build that is suspended would keep the lock. */
#include "daemon/runner/job/hashed.h"

#include <inttypes.h>

#include "daemon/runner/job/files.h"
#include "schema/util/text.h"

/* A job that is cancelled, or runs out of time, leaves its work to the next. */
static const int64_t saving_interval_ns = 10 * SECOND_NS;

typedef struct {
    char *path;
    GHashTable *digests; /* by memo_key(), of the files that are there now */
} Memo;

static void memo_clear(Memo *memo)
{
    g_free(memo->path);
    g_hash_table_unref(memo->digests);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Memo, memo_clear)

static char *memo_key(const Stamp *stamp)
{
    g_autofree char *text = stamp_text(stamp);
    return g_strconcat(text, " ", stamp->name, NULL);
}

static Memo memo_load(const Attempt *attempt, const Hashed *hashed)
{
    g_autofree char *real = path_resolve(hashed->path);
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, real, -1);
    Memo memo = { g_build_filename(attempt->cache_dir, "hashed", name, NULL),
                  g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free) };
    g_autoptr(GPtrArray) pairs = file_read_pairs(memo.path);
    g_autoptr(GHashTable) saved = g_hash_table_new(g_str_hash, g_str_equal);
    EACH(const Pair, pair, pairs)
        if (strlen(pair->text) == strlen(name))
            g_hash_table_insert(saved, pair->name, pair->text);
    EACH(const Stamp, stamp, hashed->stamps) {
        g_autofree char *key = memo_key(stamp);
        const char *digest = g_hash_table_lookup(saved, key);
        if (digest)
            g_hash_table_insert(memo.digests, g_steal_pointer(&key), g_strdup(digest));
    }
    return memo;
}

static const char *memo_get(const Memo *memo, const Stamp *stamp)
{
    g_autofree char *key = memo_key(stamp);
    return g_hash_table_lookup(memo->digests, key);
}

static bool memo_save(const Memo *memo, GError **error)
{
    g_autoptr(GPtrArray) pairs = pairs_new();
    GHashTableIter entries;
    void *key, *digest;
    g_hash_table_iter_init(&entries, memo->digests);
    while (g_hash_table_iter_next(&entries, &key, &digest))
        pairs_add(pairs, key, digest);
    return file_write_pairs(memo->path, pairs, error);
}

static char *path_of(const Hashed *hashed, const Stamp *stamp)
{
    return g_build_filename(hashed->path, stamp->name, NULL);
}

/* A second write within one tick of the file system's clock leaves the stamp as it was. So a file is read
 * only once that tick is over. Some file systems count in units of up to two seconds. */
static void let_clock_tick(const GPtrArray *stamps)
{
    int64_t now_ns = g_get_real_time() * MICROSECOND_NS, wait_ns = 0;
    EACH(const Stamp, stamp, stamps) {
        int64_t tick_ns = stamp->changed_ns % SECOND_NS ? 20 * MILLISECOND_NS : 2 * SECOND_NS;
        wait_ns = MAX(wait_ns, MIN(tick_ns, stamp->changed_ns + tick_ns - now_ns));
    }
    g_usleep((gulong)(wait_ns / MICROSECOND_NS));
}

static bool fail_changed(const char *path, GError **error)
{
    return fail(error, ERROR_FAILED,
                "%s changed while the job ran: let nothing write there meanwhile, and submit the job again",
                path);
}

static bool hash_file(const Hashed *hashed, const Stamp *stamp, Memo *memo, GError **error)
{
    g_autofree char *path = path_of(hashed, stamp);
    g_autofree char *digest = fs_hash(path, error);
    if (!digest)
        return false;
    struct stat status;
    if (stat(path, &status) < 0 || stamp_of(&status).modified_ns != stamp->modified_ns)
        return fail_changed(path, error);
    g_hash_table_insert(memo->digests, memo_key(stamp), g_steal_pointer(&digest));
    return true;
}

static bool hash_new_files(Attempt *attempt, const Hashed *hashed, Memo *memo, GError **error)
{
    g_autoptr(GPtrArray) unread = g_ptr_array_new();
    int64_t size_bytes = 0;
    EACH(Stamp, stamp, hashed->stamps) {
        g_autofree char *path = path_of(hashed, stamp);
        if (!S_ISREG(stamp->mode) || memo_get(memo, stamp) || (*stamp->name && access(path, R_OK) < 0))
            continue;
        g_ptr_array_add(unread, stamp);
        size_bytes += stamp->size_bytes;
    }
    if (unread->len == 0)
        return true;
    g_autofree char *size = text_quantity((double)size_bytes, "bytes");
    attempt_progress(attempt, "hashing %s: %u file%s, %s", hashed->path, unread->len, plural(unread->len),
                     size);
    let_clock_tick(unread);
    int64_t saved_ns = monotonic_ns();
    EACH(const Stamp, stamp, unread) {
        if (!hash_file(hashed, stamp, memo, error))
            return false;
        if (monotonic_ns() - saved_ns < saving_interval_ns)
            continue;
        if (!memo_save(memo, error))
            return false;
        saved_ns = monotonic_ns();
    }
    return memo_save(memo, error);
}

/* What has no bytes that this user can read counts by its type. Only in an image does it matter what can be
 * run. */
static char *describe(const Hashed *hashed, const Stamp *stamp, const Memo *memo)
{
    const char *digest = memo_get(memo, stamp);
    if (digest)
        return g_strconcat(hashed->links == LINKS_KEPT && stamp->mode & S_IXUSR ? "x " : "f ", digest, NULL);
    g_autofree char *path = path_of(hashed, stamp);
    g_autofree char *target = g_file_read_link(path, NULL);
    return g_strdup_printf("%o %s", stamp->mode & S_IFMT, target ? target : "");
}

static char *digest_of_all(const Hashed *hashed, const Memo *memo)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    EACH(const Stamp, stamp, hashed->stamps) {
        if (!*stamp->name && memo_get(memo, stamp))
            return g_strdup(memo_get(memo, stamp));
        g_autofree char *text = describe(hashed, stamp, memo);
        g_checksum_update(sum, (const guchar *)stamp->name, (gssize)strlen(stamp->name) + 1);
        g_checksum_update(sum, (const guchar *)text, (gssize)strlen(text) + 1);
    }
    return g_strdup(g_checksum_get_string(sum));
}

Hashed *hashed_take(Attempt *attempt, const char *path, Links links, GError **error)
{
    GPtrArray *stamps = stamps_take(path, links, error);
    if (!stamps)
        return NULL;
    g_autoptr(Hashed) hashed = g_new(Hashed, 1);
    *hashed = (Hashed){ .path = g_strdup(path), .links = links, .stamps = stamps };
    g_auto(Memo) memo = memo_load(attempt, hashed);
    if (!hash_new_files(attempt, hashed, &memo, error))
        return NULL;
    EACH(const Stamp, stamp, stamps) {
        if (!memo_get(&memo, stamp))
            continue;
        hashed->files++;
        hashed->size_bytes += stamp->size_bytes;
    }
    hashed->sha256 = digest_of_all(hashed, &memo);
    return g_steal_pointer(&hashed);
}

/* The first file that only one list has, or that was written in between. */
static const Stamp *find_written(const GPtrArray *before, const GPtrArray *after)
{
    for (guint i = 0; i < MAX(before->len, after->len); i++) {
        const Stamp *old = i < before->len ? before->pdata[i] : NULL;
        const Stamp *new = i < after->len ? after->pdata[i] : NULL;
        if (!old || !new)
            return old ? old : new;
        int order = strcmp(old->name, new->name);
        if (order > 0)
            return new;
        if (order < 0 || (S_ISREG(old->mode) && old->modified_ns != new->modified_ns))
            return old;
    }
    return NULL;
}

/* A file that was written and put back was other data for a while. One whose owner or links changed was not.
 */
bool hashed_confirm(Attempt *attempt, const Hashed *hashed, GError **error)
{
    g_autoptr(GPtrArray) stamps = stamps_take(hashed->path, hashed->links, error);
    if (!stamps)
        return false;
    const Stamp *written = find_written(hashed->stamps, stamps);
    g_autofree char *path = written ? path_of(hashed, written) : NULL;
    if (path)
        return fail_changed(path, error);
    g_autoptr(Hashed) now = hashed_take(attempt, hashed->path, hashed->links, error);
    return now && (streq(now->sha256, hashed->sha256) || fail_changed(hashed->path, error));
}

void hashed_free(Hashed *hashed)
{
    if (!hashed)
        return;
    g_ptr_array_unref(hashed->stamps);
    g_free(hashed->sha256);
    g_free(hashed->path);
    g_free(hashed);
}
