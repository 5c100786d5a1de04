/* A complete cache entry's mark lists what the build left: a path and a stamp for each entry, both ended by
 * NUL. The mark itself comes first. */
#include "daemon/runner/build/cache_entry.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "daemon/runner/job/files.h"
#include "schema/util/fs.h"

#define MARK "complete"
#define ALTERED_MARK "altered"

bool cache_entry_is_complete(const char *cache_entry)
{
    g_autofree char *mark = g_build_filename(cache_entry, MARK, NULL);
    return g_file_test(mark, G_FILE_TEST_EXISTS);
}

/* Visits every entry without following links. `visit` says whether to go into it. */
static void walk(const char *dir, bool (*visit)(const char *path, void *data), void *data)
{
    g_autoptr(GDir) entries = g_dir_open(dir, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(dir, name, NULL);
        struct stat status;
        /* Python checks its bytecode against the source, and git looks after its own folder. */
        if (!streq(name, "__pycache__") && !streq(name, ".git") && visit(path, data) &&
            lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
            walk(path, visit, data);
    }
}

enum { SOURCES_DATE = 946684800 /* 2000 */, PRODUCTS_DATE = SOURCES_DATE - 86400 };

static bool age_if_compiled(const char *path, void *unused)
{
    static const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, { .tv_sec = PRODUCTS_DATE } };
    bool may_be_program = strstr(path, ".so") || access(path, X_OK) == 0;
    if (g_str_has_suffix(path, ".o") || g_str_has_suffix(path, ".a") ||
        (may_be_program && file_is_machine_code(path)))
        utimensat(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW);
    return true;
}

void cache_entry_age_products(const char *cache_entry)
{
    g_autofree char *source = g_build_filename(cache_entry, "source", NULL);
    walk(source, age_if_compiled, NULL);
}

static bool backdate(const char *path, void *before_ns)
{
    static const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, { .tv_sec = SOURCES_DATE } };
    struct stat status;
    if (lstat(path, &status) < 0)
        return false;
    int64_t changed_ns = status.st_ctim.tv_sec * SECOND_NS + status.st_ctim.tv_nsec;
    if (S_ISDIR(status.st_mode) || (changed_ns <= *(int64_t *)before_ns && status.st_mtime != PRODUCTS_DATE))
        utimensat(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW);
    return true;
}

void cache_entry_backdate(const char *cache_entry, int64_t before_ns)
{
    g_autofree char *source = g_build_filename(cache_entry, "source", NULL);
    g_autofree char *files = g_build_filename(cache_entry, "files", NULL);
    walk(source, backdate, &before_ns);
    walk(files, backdate, &before_ns);
}

/* What a folder holds has stamps of its own. */
static char *stamp_of(const char *path)
{
    struct stat status;
    if (lstat(path, &status) < 0)
        return g_strdup("");
    return S_ISDIR(status.st_mode) ? g_strdup("folder")
                                   : g_strdup_printf("%o %" PRId64 " %" PRId64, status.st_mode,
                                                     (int64_t)status.st_size, fs_modified_ns(&status));
}

static bool list_entry(const char *path, void *listing)
{
    g_autofree char *stamp = stamp_of(path);
    g_string_append_len(listing, path, (gssize)strlen(path) + 1);
    g_string_append_len(listing, stamp, (gssize)strlen(stamp) + 1);
    return true;
}

typedef struct {
    char *text;
    const char *path, *name, *stamp; /* of the current entry; `name` is its path from the cache entry */
    size_t size, next, root;
} Listing;

static void listing_clear(Listing *listing)
{
    g_free(listing->text);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Listing, listing_clear)

static bool listing_next(Listing *listing)
{
    if (listing->next >= listing->size)
        return false;
    listing->path = listing->text + listing->next;
    size_t length = strlen(listing->path);
    listing->name = listing->path + MIN(listing->root, length);
    listing->stamp = listing->text + MIN(listing->next + length + 1, listing->size);
    listing->next += length + strlen(listing->stamp) + 2;
    return true;
}

/* Stops at the mark's own entry, which tells where the cache entry was when it was sealed. */
static bool listing_open(Listing *listing, const char *cache_entry, GError **error)
{
    g_autofree char *mark = g_build_filename(cache_entry, MARK, NULL);
    if (!g_file_get_contents(mark, &listing->text, &listing->size, error))
        return false;
    if (!g_str_has_suffix(listing->text, MARK))
        return fail(error, ERROR_FAILED, "%s is damaged: delete its folder", mark);
    listing->root = strlen(listing->text) - strlen(MARK);
    return listing_next(listing);
}

/* A cache entry that is sealed again has one, which is the listing's first entry already. */
static bool list_unless_mark(const char *path, void *listing)
{
    return !streq(path, ((GString *)listing)->str) && list_entry(path, listing);
}

bool cache_entry_seal(const char *cache_entry, GError **error)
{
    g_autofree char *mark = g_build_filename(cache_entry, MARK, NULL);
    g_autoptr(GString) listing = g_string_new(NULL);
    list_entry(mark, listing);
    walk(cache_entry, list_unless_mark, listing);
    return fs_write(mark, listing->str, listing->len, error);
}

bool cache_entry_restamp(const char *cache_entry, GError **error)
{
    g_autofree char *mark = g_build_filename(cache_entry, MARK, NULL);
    g_autoptr(GPtrArray) names = cache_entry_list(cache_entry);
    g_autoptr(GString) listing = g_string_new(NULL);
    list_entry(mark, listing);
    EACH(const char, name, names) {
        g_autofree char *path = g_build_filename(cache_entry, name, NULL);
        list_entry(path, listing);
    }
    return fs_write(mark, listing->str, listing->len, error);
}

GPtrArray *cache_entry_list(const char *cache_entry)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_auto(Listing) listing = { 0 };
    if (!listing_open(&listing, cache_entry, NULL))
        return names;
    while (listing_next(&listing))
        g_ptr_array_add(names, g_strdup(listing.name));
    return names;
}

void cache_entry_condemn(const char *cache_entry, const char *path)
{
    g_autofree char *verdict = g_build_filename(cache_entry, ALTERED_MARK, NULL);
    fs_write(verdict, path, strlen(path), NULL);
}

char *cache_entry_find_change_in(const char *cache_entry, const char *prefix, bool grows)
{
    g_autofree char *lock_path = g_strconcat(cache_entry, ".lock", NULL);
    g_auto(Fd) lock = grows ? fs_lock(lock_path, false) : -1;
    g_auto(Listing) listing = { 0 };
    if ((grows && lock < 0) || !listing_open(&listing, cache_entry, NULL))
        return NULL;
    while (listing_next(&listing)) {
        if (!g_str_has_prefix(listing.name, prefix))
            continue;
        g_autofree char *path = g_build_filename(cache_entry, listing.name, NULL);
        g_autofree char *stamp = stamp_of(path);
        if (!streq(stamp, listing.stamp)) {
            cache_entry_condemn(cache_entry, listing.name);
            return g_strdup(listing.name);
        }
    }
    return NULL;
}

char *cache_entry_find_change(const char *cache_entry, bool grows)
{
    g_autofree char *verdict = g_build_filename(cache_entry, ALTERED_MARK, NULL);
    char *known = fs_read_trimmed(verdict);
    return known ? known : cache_entry_find_change_in(cache_entry, "", grows);
}

typedef struct {
    GHashTable *listed;
    const char *spared; /* the cache, which is swept by itself */
} Sweep;

static bool remove_unless_listed(const char *path, void *data)
{
    const Sweep *sweep = data;
    if (g_hash_table_contains(sweep->listed, path))
        return !streq(path, sweep->spared);
    fs_remove(path, NULL);
    return false;
}

static void sweep(const char *cache_entry, bool of_cache)
{
    g_autofree char *mark = g_build_filename(cache_entry, MARK, NULL);
    g_autofree char *verdict = g_build_filename(cache_entry, ALTERED_MARK, NULL);
    g_autofree char *cache = g_build_filename(cache_entry, "cache", NULL);
    g_auto(Listing) listing = { 0 };
    if (!listing_open(&listing, cache_entry, NULL) || !streq(listing.path, mark))
        return;
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_add(listed, verdict);
    do
        g_hash_table_add(listed, (void *)listing.path);
    while (listing_next(&listing));
    walk(of_cache ? cache : cache_entry, remove_unless_listed, &(Sweep){ listed, cache });
}

static int use(const char *cache_entry, bool sweeping, GError **error)
{
    g_autofree char *path = g_strconcat(cache_entry, ".use", NULL);
    g_auto(Fd) fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (sweeping && fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
        sweep(cache_entry, false);
    if (fd < 0 || flock(fd, LOCK_SH) < 0)
        fail_errno(error, "lock", path);
    return fd < 0 || (error && *error) ? -1 : fd_steal(&fd);
}

int cache_entry_enter(const char *cache_entry, GError **error)
{
    return use(cache_entry, true, error);
}

int cache_entry_share(const char *cache_entry, GError **error)
{
    return use(cache_entry, false, error);
}

int cache_entry_lock(const char *cache_entry, GError **error)
{
    g_autofree char *path = g_strconcat(cache_entry, ".lock", NULL);
    if (!fs_make_parent(path, error))
        return -1;
    int fd = fs_lock(path, true);
    if (fd < 0)
        fail_errno(error, "lock", path);
    else
        futimens(fd, NULL); /* when the cache entry was last wanted */
    return fd;
}

int cache_entry_own(const char *cache_entry)
{
    g_autofree char *path = g_strconcat(cache_entry, ".own", NULL);
    return fs_lock(path, false);
}

/* The lock's file holds the last identity. */
bool cache_entry_claim_cache(const char *cache_entry, int own_fd, const char *identity, GError **error)
{
    g_autofree char *path = g_strconcat(cache_entry, ".own", NULL);
    g_autofree char *last = fs_read_trimmed(path);
    if (streq(last, identity))
        return true;
    sweep(cache_entry, true);
    return fs_write_all(own_fd, identity, strlen(identity)) || fail_errno(error, "write", path);
}

static bool copy_entry(const char *from, const char *to, bool as_link, GError **error)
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

/* The age of the file of use is that of the latest copy. */
bool cache_entry_was_copied_since(const char *cache_entry, int64_t time_ns)
{
    struct stat status;
    g_autofree char *path = g_strconcat(cache_entry, ".use", NULL);
    return stat(path, &status) == 0 && status.st_size > 0 && fs_modified_ns(&status) >= time_ns;
}

static void note_copy(const char *cache_entry)
{
    g_autofree char *path = g_strconcat(cache_entry, ".use", NULL);
    g_auto(Fd) fd = open(path, O_WRONLY | O_CLOEXEC);
    fs_write_all(fd, "copied", strlen("copied"));
}

bool cache_entry_copy(const char *cache_entry, const char *copy, GError **error)
{
    note_copy(cache_entry);
    g_auto(Listing) listing = { 0 };
    if (!listing_open(&listing, cache_entry, error) || !fs_make_dir(copy, error))
        return false;
    while (listing_next(&listing)) {
        const char *name = listing.name;
        bool is_own = g_str_has_prefix(name, "source") || g_str_has_prefix(name, "files") ||
                      g_str_has_prefix(name, "cache");
        g_autofree char *from = g_build_filename(cache_entry, name, NULL);
        g_autofree char *to = g_build_filename(copy, name, NULL);
        g_autofree char *git_from = g_build_filename(from, ".git", NULL);
        g_autofree char *git_to = g_build_filename(to, ".git", NULL);
        if ((is_own || !strchr(name, '/')) && !copy_entry(from, to, !is_own, error))
            return false;
        if (is_own && !g_file_test(to, G_FILE_TEST_IS_SYMLINK) && !copy_entry(git_from, git_to, true, error))
            return false;
    }
    return true;
}

static char *target_mark(const char *cache_entry, const char *target)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, target, -1);
    return g_build_filename(cache_entry, "targets", digest, NULL);
}

bool cache_entry_has_target(const char *cache_entry, const char *target)
{
    g_autofree char *mark = target_mark(cache_entry, target);
    return g_file_test(mark, G_FILE_TEST_EXISTS);
}

bool cache_entry_add_target(const char *cache_entry, const char *target, GError **error)
{
    /* The target's files are listed before its mark exists, so no sweep can leave the mark without them. */
    g_autofree char *mark = target_mark(cache_entry, target);
    return cache_entry_seal(cache_entry, error) && fs_write(mark, target, strlen(target), error) &&
           cache_entry_seal(cache_entry, error);
}
