/* A name can match a glob only if it holds each of the glob's literal parts. So every glob is filed in a trie
 * under the part that the fewest others share, and a name is tried only on those that it holds. */
#include "schema/spec/globs.h"

typedef struct {
    GPatternSpec *pattern;
    bool has_matched;
} Glob;

typedef struct Branch {
    char byte;
    struct Branch *child, *sibling;
    GSList *globs; /* whose literal ends here */
} Branch;

struct Globs {
    Glob *all;
    guint count;
    Branch root;
    GPtrArray *branches;
};

static void free_branch(void *data)
{
    Branch *branch = data;
    g_slist_free(branch->globs);
    g_free(branch);
}

static Branch *follow(const Branch *parent, char byte)
{
    Branch *branch = parent->child;
    while (branch && branch->byte != byte)
        branch = branch->sibling;
    return branch;
}

static void file_under(Globs *globs, const char *literal, Glob *glob)
{
    Branch *parent = &globs->root;
    for (; *literal; literal++) {
        Branch *branch = follow(parent, *literal);
        if (!branch) {
            branch = g_new(Branch, 1);
            *branch = (Branch){ .byte = *literal, .sibling = parent->child };
            parent->child = branch;
            g_ptr_array_add(globs->branches, branch);
        }
        parent = branch;
    }
    parent->globs = g_slist_prepend(parent->globs, glob);
}

static GStrv literals_of(const char *glob)
{
    return g_strsplit_set(glob, "*?", -1);
}

/* How often each literal occurs in the globs. */
static GHashTable *count_literals(const GPtrArray *texts)
{
    GHashTable *counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    EACH(const char, text, texts) {
        g_auto(GStrv) literals = literals_of(text);
        for (char **literal = literals; *literal; literal++) {
            guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, *literal));
            g_hash_table_replace(counts, g_strdup(*literal), GUINT_TO_POINTER(count + 1));
        }
    }
    return counts;
}

/* Of equally rare ones, the longest. Empty if there is none. */
static const char *rarest(char **literals, GHashTable *counts)
{
    const char *best = "";
    guint fewest = G_MAXUINT;
    for (; *literals; literals++) {
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, *literals));
        if (**literals && (count < fewest || (count == fewest && strlen(*literals) > strlen(best)))) {
            best = *literals;
            fewest = count;
        }
    }
    return best;
}

Globs *globs_new(const GPtrArray *texts)
{
    Globs *globs = g_new(Globs, 1);
    *globs = (Globs){ .all = g_new0(Glob, texts->len),
                      .count = texts->len,
                      .branches = g_ptr_array_new_with_free_func(free_branch) };
    g_autoptr(GHashTable) counts = count_literals(texts);
    EACH(const char, text, texts) {
        g_auto(GStrv) literals = literals_of(text);
        globs->all[text_index].pattern = g_pattern_spec_new(text);
        file_under(globs, rarest(literals, counts), &globs->all[text_index]);
    }
    return globs;
}

void globs_free(Globs *globs)
{
    if (!globs)
        return;
    for (guint i = 0; i < globs->count; i++)
        g_pattern_spec_free(globs->all[i].pattern);
    g_ptr_array_unref(globs->branches);
    g_slist_free(globs->root.globs);
    g_free(globs->all);
    g_free(globs);
}

/* Once the case is `*selected`, only the globs that have matched nothing yet are worth trying. */
static void try_filed(const Branch *branch, const char *text, bool *selected)
{
    for (const GSList *link = branch->globs; link; link = link->next) {
        Glob *glob = link->data;
        if (!(*selected && glob->has_matched) && g_pattern_match_string(glob->pattern, text)) {
            glob->has_matched = true;
            *selected = true;
        }
    }
}

static void try_all(const Globs *globs, const char *text, bool *selected)
{
    try_filed(&globs->root, text, selected);
    for (const char *start = text; *start; start++) {
        const char *next = start;
        for (const Branch *branch = follow(&globs->root, *next); branch; branch = follow(branch, *++next))
            try_filed(branch, text, selected);
    }
}

bool globs_match_case(Globs *globs, const char *name, const char *benchmark)
{
    bool selected = false;
    try_all(globs, name, &selected);
    try_all(globs, benchmark, &selected);
    return selected;
}

bool globs_has_matched(const Globs *globs, guint index)
{
    return globs->all[index].has_matched;
}
