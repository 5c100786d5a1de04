#include "daemon/analysis/ranges.h"

#include "daemon/store/commits.h"

/* Of one walk. A merged branch that forked further back than this makes a range unknown. */
enum { MOST_COMMITS = 5000 };

struct Ranges {
    Store *store;
    GHashTable *parents; /* by commit: a list of texts, or NULL */
    GHashTable *listed;  /* by both ends: a set, or NULL */
};

static void parents_free(void *parents)
{
    if (parents)
        g_ptr_array_unref(parents);
}

static void listed_free(void *commits)
{
    if (commits)
        g_hash_table_unref(commits);
}

Ranges *ranges_new(Store *store)
{
    Ranges *ranges = g_new(Ranges, 1);
    *ranges = (Ranges){ store, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, parents_free),
                        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, listed_free) };
    return ranges;
}

void ranges_free(Ranges *ranges)
{
    if (!ranges)
        return;
    g_hash_table_unref(ranges->parents);
    g_hash_table_unref(ranges->listed);
    g_free(ranges);
}

static bool find_parents(Ranges *ranges, const char *revision, GPtrArray **parents, GError **error)
{
    if (g_hash_table_lookup_extended(ranges->parents, revision, NULL, (void **)parents))
        return true;
    if (!commits_parents(ranges->store, revision, parents, error))
        return false;
    g_hash_table_insert(ranges->parents, g_strdup(revision), *parents);
    return true;
}

bool ranges_parent(Ranges *ranges, const char *revision, const char **parent, GError **error)
{
    GPtrArray *parents;
    if (!find_parents(ranges, revision, &parents, error))
        return false;
    *parent = parents && parents->len ? parents->pdata[0] : NULL;
    return true;
}

/* A commit and its ancestors, up to those in `stops`. */
typedef struct {
    GHashTable *stops; /* or NULL */
    const char *sought;
    GHashTable *reached;
    bool has_met_sought, is_cut_short;
} Walk;

static bool take_walk(Ranges *ranges, Walk *walk, const char *start, GError **error)
{
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    g_ptr_array_add(queue, (void *)start);
    EACH(const char, commit, queue) {
        walk->has_met_sought = walk->has_met_sought || streq(commit, walk->sought);
        if (g_hash_table_contains(walk->reached, commit) ||
            (walk->stops && g_hash_table_contains(walk->stops, commit)))
            continue;
        g_hash_table_add(walk->reached, g_strdup(commit));
        GPtrArray *parents = NULL;
        if (g_hash_table_size(walk->reached) < MOST_COMMITS && !find_parents(ranges, commit, &parents, error))
            return false;
        if (parents)
            g_ptr_array_extend(queue, parents, NULL, NULL);
        else
            walk->is_cut_short = true;
    }
    return true;
}

bool ranges_list(Ranges *ranges, const char *from, const char *to, GHashTable **commits, GError **error)
{
    g_autofree char *key = g_strjoin(" ", from, to, NULL);
    if (g_hash_table_lookup_extended(ranges->listed, key, NULL, (void **)commits))
        return true;
    g_autoptr(GHashTable) older = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) newer = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Walk walk = { .stops = older, .sought = from, .reached = newer };
    if (!take_walk(ranges, &(Walk){ .reached = older }, from, error) || !take_walk(ranges, &walk, to, error))
        return false;
    *commits = walk.has_met_sought && !walk.is_cut_short ? g_steal_pointer(&newer) : NULL;
    g_hash_table_insert(ranges->listed, g_steal_pointer(&key), *commits);
    return true;
}
