#include "daemon/runner/passes/kernels/couples.h"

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

static void pair_group(GArray *couples, GPtrArray *single[2], Group *group)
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
    EACH(Group, group, groups)
        if (!rule.only_if_unique ||
            (group->positions[BEFORE].length == 1 && group->positions[AFTER].length == 1))
            pair_group(couples, single, group);
    drop_nulls(single[BEFORE]);
    drop_nulls(single[AFTER]);
}
