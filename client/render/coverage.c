#include "client/render/coverage.h"

#include "client/lib/groups.h"

static bool is_alike(const Coverage *first, const Coverage *second)
{
    if (first->total != second->total || first->gaps->len != second->gaps->len)
        return false;
    EACH(const char, name, first->gaps)
        if (!streq(name, second->gaps->pdata[name_index]))
            return false;
    return true;
}

GPtrArray *coverage_merge(const GPtrArray *entries, guint variants)
{
    g_autoptr(Groups) groups = groups_new();
    EACH(const Coverage, entry, entries)
        groups_add(groups, entry->group, entry);
    GPtrArray *merged = records_new(coverage_type());
    EACH(const Group, group, groups->list) {
        bool alike = group->items->len == variants;
        EACH(const Coverage, entry, group->items)
            alike = alike && is_alike(entry, group->items->pdata[0]);
        if (alike) {
            Coverage *shared = coverage_copy(group->items->pdata[0]);
            g_clear_pointer(&shared->variant, g_free);
            g_ptr_array_add(merged, shared);
        } else {
            EACH(const Coverage, entry, group->items)
                g_ptr_array_add(merged, coverage_copy(entry));
        }
    }
    return merged;
}

char *coverage_title(const Coverage *entry)
{
    return entry->variant ? g_strconcat(entry->group, ", in ", entry->variant, NULL) : g_strdup(entry->group);
}
