/* A cache entry is cache/builds/KEY, holding source/, files/, include/, python/, build/ and cache/. It is
 * built where it will be used, since CMake trees and virtual environments cannot move, and it counts only
 * once it has a mark. So a build that was killed is thrown away by the next job that wants the entry.
 *
 * It is named after the key that it was built for, but may since have been given another checkout. So the
 * file `key` says what it holds.
 *
 * The mark lists what the build left, as pairs of an absolute path and a stamp. Its own path comes first, and
 * tells where the entry was when it was sealed. The locks are files beside the entry. */
#include "daemon/runner/job/cache_entry.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>

#include "daemon/runner/job/files.h"
#include "schema/util/fs.h"

#define MARK "complete"
#define KEY "key"
#define IMAGE "image"
#define ALTERED_MARK "altered"

bool cache_entry_is_complete(const char *entry)
{
    g_autofree char *mark = g_build_filename(entry, MARK, NULL);
    return g_file_test(mark, G_FILE_TEST_EXISTS);
}

bool cache_entry_set_key(const char *entry, const char *key, GError **error)
{
    g_autofree char *path = g_build_filename(entry, KEY, NULL);
    return fs_write(path, key, strlen(key), error);
}

char *cache_entry_get_key(const char *entry)
{
    g_autofree char *path = g_build_filename(entry, KEY, NULL);
    return fs_read_trimmed(path);
}

bool cache_entry_set_image(const char *entry, const char *sha256, GError **error)
{
    g_autofree char *path = g_build_filename(entry, IMAGE, NULL);
    return fs_write(path, sha256, strlen(sha256), error);
}

char *cache_entry_get_image(const char *entry)
{
    g_autofree char *path = g_build_filename(entry, IMAGE, NULL);
    return fs_read_trimmed(path);
}

bool cache_entry_holds(const char *entry, const char *key)
{
    g_autofree char *held = cache_entry_get_key(entry);
    return streq(held, key) && cache_entry_is_complete(entry);
}

/* What a folder holds has stamps of its own. */
static char *stamp_of(const char *path)
{
    struct stat status;
    if (lstat(path, &status) < 0)
        return g_strdup("");
    if (S_ISDIR(status.st_mode))
        return g_strdup("folder");
    return g_strdup_printf("%o %" PRId64 " %" PRId64, status.st_mode, (int64_t)status.st_size,
                           fs_modified_ns(&status));
}

static bool write_mark(const char *entry, const GPtrArray *paths, GError **error)
{
    g_autofree char *mark = g_build_filename(entry, MARK, NULL);
    g_autoptr(GPtrArray) listing = pairs_new();
    pairs_add(listing, mark, "");
    EACH(const char, path, paths) {
        g_autofree char *stamp = stamp_of(path);
        if (!streq(path, mark))
            pairs_add(listing, path, stamp);
    }
    return file_write_pairs(mark, listing, error);
}

bool cache_entry_seal(const char *entry, GError **error)
{
    g_autoptr(GPtrArray) paths = files_walk(entry, NULL);
    return write_mark(entry, paths, error);
}

void cache_entry_restamp(const char *entry)
{
    g_autoptr(GPtrArray) listing = cache_entry_list(entry);
    g_autoptr(GPtrArray) paths = texts_new();
    EACH(const Pair, item, listing)
        texts_printf(paths, "%s/%s", entry, item->name);
    write_mark(entry, paths, NULL);
}

GPtrArray *cache_entry_list(const char *entry)
{
    g_autofree char *mark = g_build_filename(entry, MARK, NULL);
    GPtrArray *listing = file_read_pairs(mark);
    const Pair *first = listing->len ? listing->pdata[0] : NULL;
    if (!first || !g_str_has_suffix(first->name, MARK)) {
        g_ptr_array_set_size(listing, 0);
        return listing;
    }
    size_t root_length = strlen(first->name) - strlen(MARK);
    g_ptr_array_remove_index(listing, 0);
    EACH(Pair, item, listing)
        set_text(&item->name, item->name + strnlen(item->name, root_length));
    return listing;
}

void cache_entry_condemn(const char *entry, const char *path)
{
    g_autofree char *verdict = g_build_filename(entry, ALTERED_MARK, NULL);
    fs_write(verdict, path, strlen(path), NULL);
}

char *cache_entry_find_change_in(const char *entry, const char *prefix, bool grows)
{
    g_autofree char *lock_path = g_strconcat(entry, ".lock", NULL);
    g_auto(Fd) lock = grows ? fs_lock(lock_path, false) : -1;
    if (grows && lock < 0)
        return NULL;
    g_autoptr(GPtrArray) listing = cache_entry_list(entry);
    EACH(const Pair, item, listing) {
        if (!g_str_has_prefix(item->name, prefix))
            continue;
        g_autofree char *path = g_build_filename(entry, item->name, NULL);
        g_autofree char *stamp = stamp_of(path);
        if (!streq(stamp, item->text)) {
            cache_entry_condemn(entry, item->name);
            return g_strdup(item->name);
        }
    }
    return NULL;
}

char *cache_entry_find_change(const char *entry, bool grows)
{
    g_autofree char *verdict = g_build_filename(entry, ALTERED_MARK, NULL);
    char *known = fs_read_trimmed(verdict);
    return known ? known : cache_entry_find_change_in(entry, "", grows);
}

/* An entry that has moved is left alone. */
void cache_entry_sweep(const char *entry, bool in_cache)
{
    g_autofree char *mark = g_build_filename(entry, MARK, NULL);
    g_autofree char *verdict = g_build_filename(entry, ALTERED_MARK, NULL);
    g_autofree char *cache = g_build_filename(entry, "cache", NULL);
    g_autoptr(GPtrArray) listing = file_read_pairs(mark);
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    EACH(const Pair, item, listing)
        g_hash_table_add(listed, item->name);
    if (!g_hash_table_contains(listed, mark))
        return;
    g_autoptr(GPtrArray) paths = files_walk(in_cache ? cache : entry, cache);
    EACH(const char, path, paths)
        if (!g_hash_table_contains(listed, path) && !streq(path, verdict))
            fs_remove(path, NULL);
}

bool cache_entry_unseal(const char *entry)
{
    g_autofree char *mark = g_build_filename(entry, MARK, NULL);
    g_autoptr(GPtrArray) listing = file_read_pairs(mark);
    if (listing->len == 0 || !streq(((const Pair *)listing->pdata[0])->name, mark))
        return false;
    cache_entry_sweep(entry, false);
    cache_entry_sweep(entry, true);
    return fs_remove(mark, NULL);
}

int cache_entry_use(const char *entry, bool sweep, GError **error)
{
    g_autofree char *path = g_strconcat(entry, ".use", NULL);
    g_auto(Fd) fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (sweep && fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
        cache_entry_sweep(entry, false);
    if (fd >= 0 && flock(fd, LOCK_SH) == 0)
        return fd_steal(&fd);
    fail_errno(error, "lock", path);
    return -1;
}

int cache_entry_lock(const char *entry, GError **error)
{
    g_autofree char *path = g_strconcat(entry, ".lock", NULL);
    if (!fs_make_parent(path, error))
        return -1;
    int fd = fs_lock(path, true);
    if (fd < 0)
        fail_errno(error, "lock", path);
    else
        futimens(fd, NULL); /* when the entry was last wanted */
    return fd;
}
