#include "client/lib/groups.h"

Groups *groups_new(void)
{
    Groups *groups = g_new(Groups, 1);
    *groups = (Groups){ g_ptr_array_new_with_free_func(g_free), g_hash_table_new(g_str_hash, g_str_equal) };
    return groups;
}

void groups_free(Groups *groups)
{
    EACH(Group, group, groups->list) {
        g_free(group->key);
        g_ptr_array_unref(group->items);
    }
    g_ptr_array_unref(groups->list);
    g_hash_table_unref(groups->by_key);
    g_free(groups);
}

void groups_add(Groups *groups, const char *key, const void *item)
{
    Group *group = g_hash_table_lookup(groups->by_key, key);
    if (!group) {
        group = g_new(Group, 1);
        *group = (Group){ g_strdup(key), g_ptr_array_new() };
        g_ptr_array_add(groups->list, group);
        g_hash_table_insert(groups->by_key, group->key, group);
    }
    g_ptr_array_add(group->items, (void *)item);
}

void *groups_first(const Groups *groups, const char *key)
{
    const Group *group = g_hash_table_lookup(groups->by_key, key);
    return group ? group->items->pdata[0] : NULL;
}
