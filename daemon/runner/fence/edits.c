#include "daemon/runner/fence/rules.h"
#include "schema/util/git.h"
#include "schema/util/text.h"

/* Counts each file, as its mode, its object, a tab and its path. */
static void count_files(GHashTable *counts, const PlacedVariant *placed, const PinnedTree *tree)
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
}

GPtrArray *edits_list(const Attempt *attempt)
{
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    guint checkouts = 0;
    EACH(const PlacedVariant, placed, attempt->variants) {
        /* One that has no sources may still have a checkout, of the suite alone. */
        if (!placed->variant->ref && !placed->variant->path)
            continue;
        if (placed->pin->trees->len)
            checkouts++;
        EACH(const PinnedTree, tree, placed->pin->trees)
            if (tree->kind == PACK_COMMIT)
                count_files(counts, placed, tree);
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
