#include "daemon/runner/job/edits.h"

#include "schema/util/fs.h"
#include "schema/util/git.h"
#include "schema/util/text.h"

/* Counts each file, as its mode, its object, a tab and its path. */
static bool count_files(GHashTable *counts, const PlacedVariant *placed, const PinnedTree *tree)
{
    g_autofree char *dir = g_build_filename(placed->cache_entry, "source", tree->path, NULL);
    g_autoptr(GPtrArray) entries =
        git_list(&(Git){ .dir = dir }, NULL, "ls-tree", "-r", "-z", tree->commit, NULL);
    for (guint i = 0; entries && i < entries->len; i++) {
        g_auto(GStrv) parts = g_strsplit(entries->pdata[i], "\t", 2);
        char *file = g_strconcat(parts[0], "\t", tree->path, *tree->path ? "/" : "", parts[1], NULL);
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, file));
        g_hash_table_insert(counts, file, GUINT_TO_POINTER(count + 1));
    }
    return entries != NULL;
}

GPtrArray *edits_list(const Attempt *attempt, bool *is_whole)
{
    *is_whole = true;
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    guint checkouts = 0;
    EACH(const PlacedVariant, placed, attempt->variants) {
        /* One that has no sources may still have a checkout, of the suite alone. */
        if (!placed->variant->ref && !placed->variant->path)
            continue;
        if (placed->pin->trees->len)
            checkouts++;
        EACH(const PinnedTree, tree, placed->pin->trees)
            if (tree->kind == PACK_COMMIT && !count_files(counts, placed, tree))
                *is_whole = false;
    }
    GPtrArray *paths = texts_new();
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter files;
    void *file, *count;
    for (g_hash_table_iter_init(&files, counts); g_hash_table_iter_next(&files, &file, &count);) {
        char *path = strchr(file, '\t') + 1;
        if (GPOINTER_TO_UINT(count) >= checkouts || g_hash_table_contains(listed, path))
            continue;
        g_hash_table_add(listed, path);
        texts_add(paths, path);
    }
    text_sort(paths);
    return paths;
}

char *edits_dir(const Attempt *attempt)
{
    return g_build_filename(attempt->exchange_dir, ".diff", NULL);
}

/* A submodule is left out, since the files in which it differs are listed too. */
static bool copy_file(const PlacedVariant *placed, const char *path, const char *dir, GError **error)
{
    g_autofree char *from = g_build_filename(placed->checkout_dir, path, NULL);
    g_autofree char *to = g_build_filename(dir, path, NULL);
    g_autofree char *target = g_file_read_link(from, NULL);
    if (target)
        return fs_write(to, target, strlen(target), error);
    return !g_file_test(from, G_FILE_TEST_IS_REGULAR) || fs_copy(from, to, error);
}

bool edits_lay_out(const Attempt *attempt, GError **error)
{
    bool is_whole;
    g_autoptr(GPtrArray) paths = edits_list(attempt, &is_whole);
    if (!is_whole)
        return fail(error, ERROR_FAILED,
                    "diff: git cannot list a checkout's files: did the build remove .git?");
    g_autofree char *top = edits_dir(attempt);
    EACH(const PlacedVariant, placed, attempt->variants) {
        g_autofree char *dir = g_build_filename(top, placed->variant->name, NULL);
        if (!fs_make_dir(dir, error))
            return false;
        EACH(const char, path, paths)
            if (!copy_file(placed, path, dir, error))
                return false;
    }
    return true;
}
