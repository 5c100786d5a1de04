/* A complete slot's mark lists what the build left: a path and a stamp for each entry, both ended by NUL. The
 * mark itself comes first. */
#include "daemon/runner/build/cache_entry.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "daemon/runner/fence/footprint.h"
#include "schema/util/fs.h"

#define MARK "complete"
#define ALTERED_MARK "altered"

bool slot_is_complete(const char *slot)
{
    g_autofree char *mark = g_build_filename(slot, MARK, NULL);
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

void slot_age_products(const char *slot)
{
    g_autofree char *source = g_build_filename(slot, "source", NULL);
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

void slot_backdate(const char *slot, int64_t before_ns)
{
    g_autofree char *source = g_build_filename(slot, "source", NULL);
    g_autofree char *files = g_build_filename(slot, "files", NULL);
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
    const char *path, *name, *stamp; /* of the current entry; `name` is its path from the slot */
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

/* Stops at the mark's own entry, which tells where the slot was when it was sealed. */
static bool listing_open(Listing *listing, const char *slot, GError **error)
{
    g_autofree char *mark = g_build_filename(slot, MARK, NULL);
    if (!g_file_get_contents(mark, &listing->text, &listing->size, error))
        return false;
    if (!g_str_has_suffix(listing->text, MARK))
        return fail(error, ERROR_FAILED, "%s is damaged: delete its folder", mark);
    listing->root = strlen(listing->text) - strlen(MARK);
    return listing_next(listing);
}

/* A slot that is sealed again has one, which is the listing's first entry already. */
static bool list_unless_mark(const char *path, void *listing)
{
    return !streq(path, ((GString *)listing)->str) && list_entry(path, listing);
}

bool slot_seal(const char *slot, GError **error)
{
    g_autofree char *mark = g_build_filename(slot, MARK, NULL);
    g_autoptr(GString) listing = g_string_new(NULL);
    list_entry(mark, listing);
    walk(slot, list_unless_mark, listing);
    return fs_write(mark, listing->str, listing->len, error);
}

bool slot_restamp(const char *slot, GError **error)
{
    g_autofree char *mark = g_build_filename(slot, MARK, NULL);
    g_autoptr(GPtrArray) names = slot_list(slot);
    g_autoptr(GString) listing = g_string_new(NULL);
    list_entry(mark, listing);
    EACH(const char, name, names) {
        g_autofree char *path = g_build_filename(slot, name, NULL);
        list_entry(path, listing);
    }
    return fs_write(mark, listing->str, listing->len, error);
}

GPtrArray *slot_list(const char *slot)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_auto(Listing) listing = { 0 };
    if (!listing_open(&listing, slot, NULL))
        return names;
    while (listing_next(&listing))
        g_ptr_array_add(names, g_strdup(listing.name));
    return names;
}

void slot_condemn(const char *slot, const char *path)
{
    g_autofree char *verdict = g_build_filename(slot, ALTERED_MARK, NULL);
    fs_write(verdict, path, strlen(path), NULL);
}

char *slot_find_change_in(const char *slot, const char *prefix, bool grows)
{
    g_autofree char *lock_path = g_strconcat(slot, ".lock", NULL);
    g_auto(Fd) lock = grows ? fs_lock(lock_path, false) : -1;
    g_auto(Listing) listing = { 0 };
    if ((grows && lock < 0) || !listing_open(&listing, slot, NULL))
        return NULL;
    while (listing_next(&listing)) {
        if (!g_str_has_prefix(listing.name, prefix))
            continue;
        g_autofree char *path = g_build_filename(slot, listing.name, NULL);
        g_autofree char *stamp = stamp_of(path);
        if (!streq(stamp, listing.stamp)) {
            slot_condemn(slot, listing.name);
            return g_strdup(listing.name);
        }
    }
    return NULL;
}

char *slot_find_change(const char *slot, bool grows)
{
    g_autofree char *verdict = g_build_filename(slot, ALTERED_MARK, NULL);
    char *known = fs_read_trimmed(verdict);
    return known ? known : slot_find_change_in(slot, "", grows);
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

static void sweep(const char *slot, bool of_cache)
{
    g_autofree char *mark = g_build_filename(slot, MARK, NULL);
    g_autofree char *verdict = g_build_filename(slot, ALTERED_MARK, NULL);
    g_autofree char *cache = g_build_filename(slot, "cache", NULL);
    g_auto(Listing) listing = { 0 };
    if (!listing_open(&listing, slot, NULL) || !streq(listing.path, mark))
        return;
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_add(listed, verdict);
    do
        g_hash_table_add(listed, (void *)listing.path);
    while (listing_next(&listing));
    walk(of_cache ? cache : slot, remove_unless_listed, &(Sweep){ listed, cache });
}

static int use(const char *slot, bool sweeping, GError **error)
{
    g_autofree char *path = g_strconcat(slot, ".use", NULL);
    g_auto(Fd) fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (sweeping && fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
        sweep(slot, false);
    if (fd < 0 || flock(fd, LOCK_SH) < 0)
        fail_errno(error, "lock", path);
    return fd < 0 || (error && *error) ? -1 : fd_steal(&fd);
}

int slot_enter(const char *slot, GError **error)
{
    return use(slot, true, error);
}

int slot_share(const char *slot, GError **error)
{
    return use(slot, false, error);
}

int slot_lock(const char *slot, GError **error)
{
    g_autofree char *path = g_strconcat(slot, ".lock", NULL);
    if (!fs_make_parent(path, error))
        return -1;
    int fd = fs_lock(path, true);
    if (fd < 0)
        fail_errno(error, "lock", path);
    else
        futimens(fd, NULL); /* when the slot was last wanted */
    return fd;
}

int slot_own(const char *slot)
{
    g_autofree char *path = g_strconcat(slot, ".own", NULL);
    return fs_lock(path, false);
}

/* The lock's file holds the last identity. */
bool slot_claim_cache(const char *slot, int own_fd, const char *identity, GError **error)
{
    g_autofree char *path = g_strconcat(slot, ".own", NULL);
    g_autofree char *last = fs_read_trimmed(path);
    if (streq(last, identity))
        return true;
    sweep(slot, true);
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
bool slot_was_copied_since(const char *slot, int64_t time_ns)
{
    struct stat status;
    g_autofree char *path = g_strconcat(slot, ".use", NULL);
    return stat(path, &status) == 0 && status.st_size > 0 && fs_modified_ns(&status) >= time_ns;
}

static void note_copy(const char *slot)
{
    g_autofree char *path = g_strconcat(slot, ".use", NULL);
    g_auto(Fd) fd = open(path, O_WRONLY | O_CLOEXEC);
    fs_write_all(fd, "copied", strlen("copied"));
}

bool slot_copy(const char *slot, const char *copy, GError **error)
{
    note_copy(slot);
    g_auto(Listing) listing = { 0 };
    if (!listing_open(&listing, slot, error) || !fs_make_dir(copy, error))
        return false;
    while (listing_next(&listing)) {
        const char *name = listing.name;
        bool is_own = g_str_has_prefix(name, "source") || g_str_has_prefix(name, "files") ||
                      g_str_has_prefix(name, "cache");
        g_autofree char *from = g_build_filename(slot, name, NULL);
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

static char *target_mark(const char *slot, const char *target)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, target, -1);
    return g_build_filename(slot, "targets", digest, NULL);
}

bool slot_has_target(const char *slot, const char *target)
{
    g_autofree char *mark = target_mark(slot, target);
    return g_file_test(mark, G_FILE_TEST_EXISTS);
}

bool slot_add_target(const char *slot, const char *target, GError **error)
{
    /* The target's files are listed before its mark exists, so no sweep can leave the mark without them. */
    g_autofree char *mark = target_mark(slot, target);
    return slot_seal(slot, error) && fs_write(mark, target, strlen(target), error) && slot_seal(slot, error);
}
