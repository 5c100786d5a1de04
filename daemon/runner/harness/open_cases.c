#include "daemon/runner/harness/open_cases.h"

#include "schema/util/fs.h"
#include "schema/util/text.h"

/* The harness does not know the #2 that its second case of one name was given. */
static char *spoken_name(const char *name, GHashTable *all)
{
    const char *mark = strrchr(name, '#');
    g_autofree char *stem = mark && text_is_integer(mark + 1) ? g_strndup(name, (size_t)(mark - name)) : NULL;
    return stem && g_hash_table_contains(all, stem) ? g_steal_pointer(&stem) : g_strdup(name);
}

char *open_cases_write(const Suite *suite, GError **error)
{
    g_autoptr(GHashTable) all = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) written = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GHashTableIter each;
    void *own;
    for (g_hash_table_iter_init(&each, suite->own_names); g_hash_table_iter_next(&each, NULL, &own);)
        g_hash_table_add(all, own);
    g_autoptr(GString) text = g_string_new(NULL);
    EACH(const CaseResult, case_result, suite->cases) {
        if (!case_result_is_wanted(case_result))
            continue;
        char *name = spoken_name(g_hash_table_lookup(suite->own_names, case_result->id->name), all);
        if (!g_hash_table_contains(written, name))
            g_string_append_printf(text, "%s\n", name);
        g_hash_table_add(written, name);
    }
    g_autofree char *path = g_build_filename(suite->attempt->scratch_dir, "open-cases", NULL);
    return fs_write(path, text->str, text->len, error) ? g_steal_pointer(&path) : NULL;
}
