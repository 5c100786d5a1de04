#include "schema/util/stamps.h"

#include <inttypes.h>

#include "schema/util/fs.h"

/* The folders that lead to one, for noticing a link back up. */
typedef struct Ancestor {
    const struct stat *status;
    const struct Ancestor *parent;
} Ancestor;

typedef struct {
    const char *top;
    Links links;
    GPtrArray *stamps;
} Walk;

Stamp stamp_of(const struct stat *status)
{
    return (Stamp){ .mode = status->st_mode,
                    .inode = status->st_ino,
                    .size_bytes = status->st_size,
                    .modified_ns = fs_modified_ns(status),
                    .changed_ns = status->st_ctim.tv_sec * SECOND_NS + status->st_ctim.tv_nsec };
}

char *stamp_text(const Stamp *stamp)
{
    return g_strdup_printf("%ju %" PRId64 " %" PRId64 " %" PRId64, (uintmax_t)stamp->inode, stamp->size_bytes,
                           stamp->modified_ns, stamp->changed_ns);
}

static void stamp_free(void *stamp)
{
    g_free(((Stamp *)stamp)->name);
    g_free(stamp);
}

static bool add_stamp(const Walk *walk, const char *name, const struct stat *status, GError **error)
{
    if (walk->stamps->len == STAMPS_MAX)
        return fail(error, ERROR_INPUT, "%s has over %d files: name only those that are needed", walk->top,
                    STAMPS_MAX);
    Stamp *stamp = g_new(Stamp, 1);
    *stamp = stamp_of(status);
    stamp->name = g_strdup(name);
    g_ptr_array_add(walk->stamps, stamp);
    return true;
}

static bool is_ancestor(const struct stat *status, const Ancestor *ancestor)
{
    for (; ancestor; ancestor = ancestor->parent)
        if (ancestor->status->st_dev == status->st_dev && ancestor->status->st_ino == status->st_ino)
            return true;
    return false;
}

/* A link inside the tree that leads nowhere, as to content that git-annex has not fetched, counts as a link.
 */
static bool read_status(const Walk *walk, const char *path, bool is_top, struct stat *status)
{
    if ((is_top || walk->links == LINKS_FOLLOWED) && stat(path, status) == 0)
        return true;
    return !is_top && lstat(path, status) == 0;
}

static bool visit(const Walk *walk, const char *name, const Ancestor *parent, GError **error)
{
    g_autofree char *path = g_build_filename(walk->top, name, NULL);
    struct stat status;
    if (!read_status(walk, path, !parent, &status))
        return fail_errno(error, "read", path);
    /* What this user cannot list, as a disk's lost+found, no job of theirs can either. */
    if (!S_ISDIR(status.st_mode) || (parent && access(path, R_OK | X_OK) < 0))
        return add_stamp(walk, name, &status, error);
    if (is_ancestor(&status, parent))
        return true;
    g_autoptr(GDir) dir = g_dir_open(path, 0, error);
    const Ancestor self = { &status, parent };
    for (const char *child; dir && (child = g_dir_read_name(dir));) {
        if (streq(child, ".git") || streq(child, "__pycache__"))
            continue;
        g_autofree char *below = g_build_filename(name, child, NULL);
        if (!visit(walk, below, &self, error))
            return false;
    }
    return dir != NULL;
}

static int by_name(const void *a, const void *b)
{
    return strcmp((*(Stamp *const *)a)->name, (*(Stamp *const *)b)->name);
}

GPtrArray *stamps_take(const char *path, Links links, GError **error)
{
    g_autoptr(GPtrArray) stamps = g_ptr_array_new_with_free_func(stamp_free);
    if (!visit(&(Walk){ path, links, stamps }, "", NULL, error))
        return NULL;
    g_ptr_array_sort(stamps, by_name);
    return g_steal_pointer(&stamps);
}

char *stamps_digest(const char *path, Links links)
{
    g_autoptr(GPtrArray) stamps = stamps_take(path, links, NULL);
    if (!stamps)
        return NULL;
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    EACH(const Stamp, stamp, stamps) {
        g_autofree char *text = stamp_text(stamp);
        g_checksum_update(sum, (const guchar *)stamp->name, (gssize)strlen(stamp->name) + 1);
        g_checksum_update(sum, (const guchar *)text, (gssize)strlen(text) + 1);
    }
    return g_strdup(g_checksum_get_string(sum));
}
