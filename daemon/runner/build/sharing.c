/* The lock on ENTRY.own is the right to run in the entry, and that file holds the key of the workload that
 * last did. ENTRY.use is written to whenever a copy is taken. */
#include "daemon/runner/build/sharing.h"

#include <fcntl.h>

#include "daemon/runner/build/key.h"
#include "daemon/runner/job/cache_entry.h"
#include "schema/util/fs.h"

#define COPIES "checkouts"

/* The settings that `compare` names are one build, which the first locks for all. */
static bool own_entries(Attempt *attempt)
{
    EACH(PlacedVariant, placed, attempt->variants) {
        g_autofree char *path = g_strconcat(placed->cache_entry, ".own", NULL);
        placed->own_fd = fs_lock(path, false);
        if (placed->own_fd < 0)
            return false;
        if (attempt->spec->compare)
            break;
    }
    return true;
}

/* What another workload left in the cache is removed. */
static bool claim_cache(const PlacedVariant *placed, GError **error)
{
    g_autofree char *path = g_strconcat(placed->cache_entry, ".own", NULL);
    g_autofree char *key = build_key_of_workload(placed);
    g_autofree char *last = fs_read_trimmed(path);
    if (placed->own_fd < 0 || streq(last, key))
        return true;
    cache_entry_sweep(placed->cache_entry, true);
    return fs_write_all(placed->own_fd, key, strlen(key)) || fail_errno(error, "write", path);
}

static bool copy_item(const char *from, const char *to, bool as_link, GError **error)
{
    struct stat status;
    if (lstat(from, &status) < 0)
        return true;
    g_autofree char *target = as_link ? g_strdup(from) : g_file_read_link(from, NULL);
    if (target)
        return symlink(target, to) == 0 || fail_errno(error, "create", to);
    if (S_ISDIR(status.st_mode))
        return fs_make_dir(to, error);
    if (S_ISREG(status.st_mode) && !fs_copy(from, to, error))
        return false;
    /* So that make finds nothing to do. */
    utimensat(AT_FDCWD, to, (struct timespec[]){ status.st_atim, status.st_mtim }, 0);
    return true;
}

/* The checkout, the files and the cache are copied as the build left them. The rest, and .git, are links. */
static bool copy_listed(const PlacedVariant *placed, const char *name, GError **error)
{
    g_autofree char *from = g_build_filename(placed->cache_entry, name, NULL);
    g_autofree char *to = g_build_filename(placed->work_dir, name, NULL);
    if (!g_str_has_prefix(name, "source") && !g_str_has_prefix(name, "files") &&
        !g_str_has_prefix(name, "cache"))
        return strchr(name, '/') || copy_item(from, to, true, error);
    if (!copy_item(from, to, false, error))
        return false;
    g_autofree char *git_from = g_build_filename(from, ".git", NULL);
    g_autofree char *git_to = g_build_filename(to, ".git", NULL);
    return g_file_test(to, G_FILE_TEST_IS_SYMLINK) || copy_item(git_from, git_to, true, error);
}

static bool move_to_copy(PlacedVariant *placed, GError **error)
{
    g_autofree char *use_path = g_strconcat(placed->cache_entry, ".use", NULL);
    g_auto(Fd) use_fd = open(use_path, O_WRONLY | O_CLOEXEC);
    fs_write_all(use_fd, "copied", strlen("copied"));
    g_autofree char *copy = g_strdup_printf("%s/" COPIES "/%02u", placed->attempt->dir, placed->position);
    variant_work_in(placed, copy);
    g_autoptr(GPtrArray) listing = cache_entry_list(placed->cache_entry);
    if (listing->len == 0)
        return fail(error, ERROR_FAILED, "%s/complete is damaged: delete its folder", placed->cache_entry);
    if (!fs_remove(copy, error) || !fs_make_dir(copy, error))
        return false;
    EACH(const Pair, item, listing)
        if (!copy_listed(placed, item->name, error))
            return false;
    return true;
}

/* The settings that `compare` names share a build, but not what they compile later. */
static bool split_cache(PlacedVariant *placed, GError **error)
{
    g_autofree char *whole = placed->cache_dir;
    placed->cache_dir = g_strdup_printf("%s/%02u", whole, placed->position);
    return fs_remove(placed->cache_dir, error) && fs_make_dir(placed->cache_dir, error);
}

bool sharing_keep_apart(Attempt *attempt, GError **error)
{
    bool alone = own_entries(attempt);
    EACH(PlacedVariant, placed, attempt->variants) {
        bool settled = alone ? claim_cache(placed, error) : move_to_copy(placed, error);
        if (!settled || (attempt->spec->compare && !split_cache(placed, error)))
            return false;
    }
    return true;
}

bool sharing_took_place(const PlacedVariant *placed)
{
    if (!streq(placed->work_dir, placed->cache_entry))
        return true;
    struct stat status;
    g_autofree char *path = g_strconcat(placed->cache_entry, ".use", NULL);
    return stat(path, &status) == 0 && status.st_size > 0 &&
           fs_modified_ns(&status) >= placed->attempt->started_ns;
}

void sharing_remove_copies(const Attempt *attempt)
{
    g_autofree char *copies = g_build_filename(attempt->dir, COPIES, NULL);
    fs_remove(copies, NULL);
}
