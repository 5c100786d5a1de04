#include "daemon/runner/build/contents.h"

#include "daemon/runner/build/checkout.h"
#include "daemon/runner/job/files.h"
#include "schema/util/text.h"

#define RECORD_NAME "contents"

static Contents *contents_new(void)
{
    Contents *contents = g_new(Contents, 1);
    *contents = (Contents){ .items = pairs_new(), .by_name = g_hash_table_new(g_str_hash, g_str_equal) };
    return contents;
}

void contents_free(Contents *contents)
{
    if (!contents)
        return;
    g_hash_table_unref(contents->by_name);
    g_ptr_array_unref(contents->items);
    g_free(contents->revision);
    g_free(contents->history);
    g_free(contents->dirty);
    g_free(contents->status);
    g_free(contents);
}

static void add_item(Contents *contents, const char *name, const char *text)
{
    pairs_add(contents->items, name, text);
    const Pair *item = contents->items->pdata[contents->items->len - 1];
    g_hash_table_insert(contents->by_name, item->name, item->text);
}

const char *contents_get(const Contents *contents, const char *name)
{
    const char *text = g_hash_table_lookup(contents->by_name, name);
    return text ? text : "";
}

/* Uncommitted edits are dated later than other files, and so to make they differ from committed ones. */
static char *describe(const char *path, bool is_edit, GError **error)
{
    struct stat status;
    if (lstat(path, &status) < 0)
        return fail_null(error, ERROR_FAILED, "cannot read %s: %s", path, g_strerror(errno));
    if (S_ISDIR(status.st_mode))
        return g_strdup_printf("%c", g_str_has_suffix(path, "/.git") ? ITEM_REPOSITORY : ITEM_FOLDER);
    bool is_link = S_ISLNK(status.st_mode);
    g_autofree char *content = is_link ? g_file_read_link(path, error) : fs_hash(path, error);
    if (!content)
        return NULL;
    if (is_link)
        return g_strdup_printf("%c%s", ITEM_LINK, content);
    return g_strdup_printf("%c%s%s", status.st_mode & S_IXUSR ? ITEM_PROGRAM : ITEM_FILE, content,
                           is_edit ? " edited" : "");
}

static bool add_tree(Contents *contents, const char *entry, const char *name, GHashTable *edits,
                     GError **error)
{
    g_autofree char *path = g_build_filename(entry, name, NULL);
    g_autofree char *text = describe(path, g_hash_table_contains(edits, name), error);
    if (!text)
        return false;
    add_item(contents, name, text);
    if (*text != ITEM_FOLDER)
        return true;
    g_autoptr(GDir) dir = g_dir_open(path, 0, error);
    for (const char *child; dir && (child = g_dir_read_name(dir));) {
        g_autofree char *below = g_build_filename(name, child, NULL);
        if (!add_tree(contents, entry, below, edits, error))
            return false;
    }
    return dir != NULL;
}

typedef struct {
    GString *history, *dirty, *status;
    GHashTable *edits;
} Repositories;

static void repositories_clear(Repositories *all)
{
    g_string_free(all->history, true);
    g_string_free(all->dirty, true);
    g_string_free(all->status, true);
    g_hash_table_unref(all->edits);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Repositories, repositories_clear)

/* A repository's first lineage is named after its ancestors and tags. */
static const char *name_of_lineage(const Pin *pin, const char *path)
{
    EACH(const PinnedTree, tree, pin->trees)
        if (tree->kind == PACK_LINEAGE && streq(tree->path, path))
            return tree->commit;
    return "";
}

static bool add_repository(Repositories *all, const PlacedVariant *placed, const char *path, GError **error)
{
    g_autofree char *dir = g_build_filename(placed->cache_entry, "source", path, NULL);
    const Git git = checkout_git(dir);
    g_autofree char *head_path = g_build_filename(dir, ".git", "HEAD", NULL);
    g_autofree char *head = fs_hash(head_path, error);
    g_autofree char *index = head ? git_read(&git, error, "ls-files", "--stage", NULL) : NULL;
    g_autoptr(GPtrArray) changes = index
                                       ? git_list(&git, error, "--no-optional-locks", "status", "--porcelain",
                                                  "-z", "--no-renames", "--untracked-files=all", NULL)
                                       : NULL;
    if (!changes)
        return false;
    g_string_append_printf(all->history, "%s\n%s %s\n%s\n", path, head, name_of_lineage(placed->pin, path),
                           index);
    bool is_dirty = false;
    EACH(const char, change, changes) {
        g_string_append_printf(all->status, "%s\n%s\n", path, change);
        is_dirty = is_dirty || *change != '?';
        if (memchr(change, 'M', 2))
            g_hash_table_add(all->edits, g_build_filename("source", path, change + strlen("XY "), NULL));
    }
    g_string_append_c(all->dirty, is_dirty ? 'y' : 'n');
    return true;
}

Contents *contents_take(const PlacedVariant *placed, GError **error)
{
    g_auto(Repositories) all = { g_string_new(NULL), g_string_new(NULL), g_string_new(NULL),
                                 g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
    EACH(const PinnedTree, tree, placed->pin->trees)
        if (tree->kind == PACK_COMMIT && !add_repository(&all, placed, tree->path, error))
            return NULL;
    g_autoptr(Contents) contents = contents_new();
    contents->revision = g_strdup(placed->pin->revision ? placed->pin->revision : "");
    contents->history = g_compute_checksum_for_string(G_CHECKSUM_SHA256, all.history->str, -1);
    contents->dirty = g_strdup(all.dirty->str);
    contents->status = g_compute_checksum_for_string(G_CHECKSUM_SHA256, all.status->str, -1);
    if (placed->pin->trees->len && !add_tree(contents, placed->cache_entry, "source", all.edits, error))
        return NULL;
    return add_tree(contents, placed->cache_entry, "files", all.edits, error) ? g_steal_pointer(&contents)
                                                                              : NULL;
}

bool contents_save(const Contents *contents, const char *entry, GError **error)
{
    g_autoptr(GPtrArray) pairs = pairs_new();
    pairs_add(pairs, "revision", contents->revision);
    pairs_add(pairs, "history", contents->history);
    pairs_add(pairs, "dirty", contents->dirty);
    pairs_add(pairs, "status", contents->status);
    EACH(const Pair, item, contents->items)
        pairs_add(pairs, item->name, item->text);
    g_autofree char *path = g_build_filename(entry, RECORD_NAME, NULL);
    return file_write_pairs(path, pairs, error);
}

Contents *contents_load(const char *entry)
{
    enum { HEADINGS = 4 };
    g_autofree char *path = g_build_filename(entry, RECORD_NAME, NULL);
    g_autoptr(GPtrArray) pairs = file_read_pairs(path);
    if (pairs->len <= HEADINGS)
        return NULL;
    Contents *contents = contents_new();
    contents->revision = g_strdup(pairs_get(pairs, "revision"));
    contents->history = g_strdup(pairs_get(pairs, "history"));
    contents->dirty = g_strdup(pairs_get(pairs, "dirty"));
    contents->status = g_strdup(pairs_get(pairs, "status"));
    EACH(const Pair, item, pairs)
        if (item_index >= HEADINGS)
            add_item(contents, item->name, item->text);
    return contents;
}

GPtrArray *contents_compare(const Contents *first, const Contents *second)
{
    GPtrArray *names = texts_new();
    EACH(const Pair, item, first->items)
        if (!streq(item->text, contents_get(second, item->name)))
            texts_add(names, item->name);
    EACH(const Pair, item, second->items)
        if (!*contents_get(first, item->name))
            texts_add(names, item->name);
    text_sort(names);
    return names;
}
