#include "daemon/runner/job/coverage.h"

/* Names are interned. */
typedef struct {
    char *name;
    GHashTable *listed;
    GPtrArray *in_order; /* of `listed` */
    GHashTable *reached; /* by name, the parities of the cases that reached it */
} Group;

struct CoverageLog {
    GPtrArray *groups;
    const Parity *current;
};

static void group_free(void *data)
{
    Group *group = data;
    g_free(group->name);
    g_hash_table_unref(group->listed);
    g_ptr_array_unref(group->in_order);
    g_hash_table_unref(group->reached);
    g_free(group);
}

CoverageLog *coverage_log_new(void)
{
    CoverageLog *log = g_new0(CoverageLog, 1);
    log->groups = g_ptr_array_new_with_free_func(group_free);
    return log;
}

void coverage_log_free(CoverageLog *log)
{
    if (!log)
        return;
    g_ptr_array_unref(log->groups);
    g_free(log);
}

static Group *ensure_group(CoverageLog *log, const char *name)
{
    Group *group = list_find(log->groups, name);
    if (group)
        return group;
    group = g_new(Group, 1);
    *group = (Group){ g_strdup(name), g_hash_table_new(NULL, NULL), g_ptr_array_new(),
                      g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref) };
    g_ptr_array_add(log->groups, group);
    return group;
}

void coverage_log_list(CoverageLog *log, const char *group_name, char **names)
{
    Group *group = ensure_group(log, group_name);
    for (; *names; names++) {
        void *name = (void *)g_intern_string(*names);
        if (g_hash_table_add(group->listed, name))
            g_ptr_array_add(group->in_order, name);
    }
}

void coverage_log_set_case(CoverageLog *log, const Parity *parity)
{
    log->current = parity;
}

void coverage_log_reach(CoverageLog *log, const char *group_name, char **names)
{
    if (!log->current)
        return;
    Group *group = ensure_group(log, group_name);
    for (; *names; names++) {
        void *name = (void *)g_intern_string(*names);
        if (!g_hash_table_contains(group->reached, name))
            g_hash_table_insert(group->reached, name, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(group->reached, name), (void *)log->current);
    }
}

static bool is_covered(const Group *group, const char *name, bool alone)
{
    const GPtrArray *parities = g_hash_table_lookup(group->reached, name);
    if (!parities)
        return false;
    EACH(const Parity, parity, parities)
        if (*parity == PARITY_PASSED || *parity == PARITY_FAILED || (alone && *parity == PARITY_UNCHECKED))
            return true;
    return false;
}

/* `known` is the baseline's group of that name, or NULL: then nothing can be called new. */
static void add_gaps(Coverage *coverage, const Group *group, const Group *known, bool alone)
{
    EACH(const char, name, group->in_order) {
        if (is_covered(group, name, alone))
            continue;
        if (known && !g_hash_table_contains(known->listed, name)) {
            g_ptr_array_insert(coverage->gaps, (int)coverage->new_gaps->len, g_strdup(name));
            texts_add(coverage->new_gaps, name);
        } else {
            texts_add(coverage->gaps, name);
        }
    }
}

void coverage_log_report(const CoverageLog *log, const char *variant, const CoverageLog *baseline, bool alone,
                         GPtrArray *all)
{
    EACH(const Group, group, log->groups) {
        if (group->in_order->len == 0)
            continue;
        Coverage *coverage = coverage_new();
        coverage->variant = g_strdup(variant);
        coverage->group = g_strdup(group->name);
        coverage->total = group->in_order->len;
        add_gaps(coverage, group, list_find(baseline->groups, group->name), alone);
        g_ptr_array_add(all, coverage);
    }
}
