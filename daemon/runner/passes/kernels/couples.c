#include "daemon/runner/passes/kernels/couples.h"

/* In a larger group of namesakes, nearness means little, and takes long to find. */
enum { MAX_RIVALS = 64 };

typedef struct {
    GQueue positions[2];
} Group;

static void group_free(void *data)
{
    Group *group = data;
    g_queue_clear(&group->positions[BEFORE]);
    g_queue_clear(&group->positions[AFTER]);
    g_free(group);
}

static void drop_nulls(GPtrArray *items)
{
    guint kept = 0;
    EACH(void, item, items)
        if (item)
            items->pdata[kept++] = item;
    g_ptr_array_set_size(items, (int)kept);
}

static void pair_in_order(GArray *couples, GPtrArray *single[2], Group *group)
{
    while (group->positions[BEFORE].length && group->positions[AFTER].length) {
        Couple couple;
        for (int which = BEFORE; which <= AFTER; which++) {
            guint position = GPOINTER_TO_UINT(g_queue_pop_head(&group->positions[which]));
            couple.of[which] = g_steal_pointer(&single[which]->pdata[position]);
        }
        g_array_append_val(couples, couple);
    }
}

/* From each word to how often the title has it. Takes `title`. */
static GHashTable *count_words(char *title)
{
    GHashTable *counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_auto(GStrv) words = g_strsplit_set(title, " ,:<>()", -1);
    for (char **word = words; *word; word++)
        if (**word)
            g_hash_table_insert(counts, g_strdup(*word),
                                GINT_TO_POINTER(GPOINTER_TO_INT(g_hash_table_lookup(counts, *word)) + 1));
    g_free(title);
    return counts;
}

static int count_surplus(GHashTable *counts, GHashTable *others)
{
    int surplus = 0;
    GHashTableIter words;
    void *word, *count;
    for (g_hash_table_iter_init(&words, counts); g_hash_table_iter_next(&words, &word, &count);)
        surplus += MAX(GPOINTER_TO_INT(count) - GPOINTER_TO_INT(g_hash_table_lookup(others, word)), 0);
    return surplus;
}

typedef struct {
    guint count[2];
    void **items[2][MAX_RIVALS]; /* each becomes NULL when it is paired */
    int distances[MAX_RIVALS][MAX_RIVALS];
} Rivals;

static bool are_nearest(const Rivals *rivals, guint before, guint after)
{
    int distance = rivals->distances[before][after];
    for (guint i = 0; i < rivals->count[BEFORE]; i++)
        if (i != before && *rivals->items[BEFORE][i] && rivals->distances[i][after] <= distance)
            return false;
    for (guint i = 0; i < rivals->count[AFTER]; i++)
        if (i != after && *rivals->items[AFTER][i] && rivals->distances[before][i] <= distance)
            return false;
    return true;
}

/* Returns whether it paired any. */
static bool pair_nearest(GArray *couples, const Rivals *rivals)
{
    guint formed = couples->len;
    for (guint i = 0; i < rivals->count[BEFORE]; i++) {
        for (guint j = 0; j < rivals->count[AFTER]; j++) {
            void **before = rivals->items[BEFORE][i], **after = rivals->items[AFTER][j];
            if (!*before || !*after || !are_nearest(rivals, i, j))
                continue;
            Couple couple = { { g_steal_pointer(before), g_steal_pointer(after) } };
            g_array_append_val(couples, couple);
        }
    }
    return couples->len > formed;
}

static void pair_rivals(GArray *couples, GPtrArray *single[2], Group *group, CoupleRule rule)
{
    Rivals rivals = { .count = { group->positions[BEFORE].length, group->positions[AFTER].length } };
    if (MIN(rivals.count[BEFORE], rivals.count[AFTER]) == 0 ||
        MAX(rivals.count[BEFORE], rivals.count[AFTER]) > MAX_RIVALS)
        return;
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
    for (int which = BEFORE; which <= AFTER; which++) {
        for (guint i = 0; i < rivals.count[which]; i++) {
            guint position = GPOINTER_TO_UINT(g_queue_pop_head(&group->positions[which]));
            rivals.items[which][i] = &single[which]->pdata[position];
            g_ptr_array_add(words, count_words(rule.title(single[which]->pdata[position])));
        }
    }
    for (guint i = 0; i < rivals.count[BEFORE]; i++) {
        for (guint j = 0; j < rivals.count[AFTER]; j++) {
            GHashTable *before = words->pdata[i], *after = words->pdata[rivals.count[BEFORE] + j];
            rivals.distances[i][j] = count_surplus(before, after) + count_surplus(after, before);
        }
    }
    while (pair_nearest(couples, &rivals))
        continue;
}

void couples_form(GArray *couples, GPtrArray *single[2], CoupleRule rule)
{
    if (single[BEFORE]->len == 0 || single[AFTER]->len == 0)
        return;
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(group_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int which = BEFORE; which <= AFTER; which++) {
        EACH(const void, item, single[which]) {
            g_autofree char *key = rule.key(item);
            if (!key)
                continue;
            Group *group = g_hash_table_lookup(by_key, key);
            if (!group) {
                group = g_new0(Group, 1);
                g_ptr_array_add(groups, group);
                g_hash_table_insert(by_key, g_steal_pointer(&key), group);
            }
            g_queue_push_tail(&group->positions[which], GUINT_TO_POINTER(item_index));
        }
    }
    EACH(Group, group, groups) {
        if (rule.title)
            pair_rivals(couples, single, group, rule);
        else
            pair_in_order(couples, single, group);
    }
    drop_nulls(single[BEFORE]);
    drop_nulls(single[AFTER]);
}
