#include "schema/formats/asv_axis.h"

#include "schema/formats/decode.h"

/* Without what changes from one process or environment to the next: addresses, and the paths of modules. */
static char *make_lasting(const char *repr)
{
    if (!strstr(repr, " at 0x") && !strstr(repr, "<module '"))
        return g_strdup(repr);
    g_autoptr(GRegex) passing =
        g_regex_new(" at 0x[0-9a-fA-F]+|(<module '[^']*') from '[^']*'(?=>)", 0, 0, NULL);
    char *lasting = g_regex_replace(passing, repr, -1, 0, "\\1", 0, NULL);
    return lasting ? lasting : g_strdup(repr);
}

/* How often each text comes. */
static GHashTable *count_texts(const GPtrArray *texts)
{
    GHashTable *counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    EACH(const char, text, texts)
        g_hash_table_insert(counts, g_strdup(text),
                            GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(counts, text)) + 1));
    return counts;
}

/* As asv does: equal texts gain " (0)", " (1)" and so on. */
static void number_repeats(GPtrArray *texts)
{
    g_autoptr(GHashTable) counts = count_texts(texts);
    if (g_hash_table_size(counts) == texts->len)
        return;
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    EACH(char, text, texts) {
        if (GPOINTER_TO_UINT(g_hash_table_lookup(counts, text)) == 1)
            continue;
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(seen, text));
        texts->pdata[text_index] = g_strdup_printf("%s (%u)", text, number);
        g_hash_table_insert(seen, text, GUINT_TO_POINTER(number + 1));
    }
}

/* 'float64' becomes float64, but '1' stays where there is also a 1. */
static void drop_quotes(GPtrArray *texts)
{
    g_autoptr(GHashTable) taken = count_texts(texts);
    EACH(char, text, texts) {
        size_t inside = *text == '\'' ? strcspn(text + 1, "'\\") : 0;
        if (inside == 0 || !streq(text + 1 + inside, "'"))
            continue;
        g_autofree char *bare = g_strndup(text + 1, inside);
        if (!g_hash_table_contains(taken, bare))
            set_text((char **)&texts->pdata[text_index], bare);
    }
}

GPtrArray *asv_axis_values(const json_t *reprs)
{
    GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < json_array_size(reprs); i++) {
        const char *repr = json_text_at(reprs, i);
        g_ptr_array_add(texts, repr ? make_lasting(repr) : decode_to_text(json_array_get(reprs, i)));
    }
    number_repeats(texts);
    drop_quotes(texts);
    return texts;
}

GPtrArray *asv_axis_names(const json_t *param_names, size_t count)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < count; i++) {
        const char *name = json_array_size(param_names) == count ? json_text_at(param_names, i) : NULL;
        g_ptr_array_add(names, name ? g_strdup(name) : g_strdup_printf("param%zu", i + 1));
    }
    number_repeats(names);
    return names;
}
