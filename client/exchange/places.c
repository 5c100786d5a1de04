#include "client/exchange/places.h"

#include "schema/util/git.h"

struct Places {
    GHashTable *ordinals; /* by commit */
    GHashTable *searched; /* folders, and the git folders that they led to */
    GHashTable *unknown;
};

Places *places_new(void)
{
    Places *places = g_new(Places, 1);
    *places = (Places){ g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
    return places;
}

void places_free(Places *places)
{
    if (!places)
        return;
    g_hash_table_unref(places->ordinals);
    g_hash_table_unref(places->searched);
    g_hash_table_unref(places->unknown);
    g_free(places);
}

static int64_t ordinal_of(const Places *places, const char *commit)
{
    const int64_t *ordinal = g_hash_table_lookup(places->ordinals, commit);
    return ordinal ? *ordinal : 0;
}

/* Parents are listed first, so each commit's date can be moved past theirs at once. */
static void search(Places *places, const char *folder)
{
    if (!g_hash_table_add(places->searched, g_strdup(folder)))
        return;
    const Git git = { .dir = folder };
    char *repository = git_read(&git, NULL, "rev-parse", "--absolute-git-dir", NULL);
    if (!repository || !g_hash_table_add(places->searched, repository))
        return;
    g_autofree char *listing = git_read(&git, NULL, "rev-list", "--all", "--topo-order", "--reverse",
                                        "--timestamp", "--parents", NULL);
    for (char *rest = listing; rest && *rest;) {
        g_auto(GStrv) words = g_strsplit(strsep(&rest, "\n"), " ", -1); /* DATE HASH PARENT... */
        if (g_strv_length(words) < 2 || ordinal_of(places, words[1]))
            continue;
        int64_t ordinal = g_ascii_strtoll(words[0], NULL, 10);
        for (char **parent = words + 2; *parent; parent++)
            ordinal = MAX(ordinal, ordinal_of(places, *parent) + 1);
        g_hash_table_insert(places->ordinals, g_strdup(words[1]), g_memdup2(&ordinal, sizeof ordinal));
    }
}

int64_t places_find(Places *places, const char *revision, const char *file)
{
    g_autofree char *folder = g_path_get_dirname(file);
    search(places, ".");
    if (!ordinal_of(places, revision))
        search(places, folder);
    if (!ordinal_of(places, revision))
        g_hash_table_add(places->unknown, g_strdup(revision));
    return ordinal_of(places, revision);
}

guint places_count_unknown(const Places *places)
{
    return g_hash_table_size(places->unknown);
}
