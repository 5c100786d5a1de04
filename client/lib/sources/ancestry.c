#include "client/lib/sources/ancestry.h"

#include "schema/util/git.h"

/* Enough to reach past any wrong clock, without walking a long history. */
#define DEPTH "--max-count=2000"

typedef struct {
    GStrv words;     /* DATE HASH PARENT... */
    int64_t ordinal; /* NO_INT until it is known */
} Commit;

static void commit_free(void *commit)
{
    g_strfreev(((Commit *)commit)->words);
    g_free(commit);
}

/* 0 for a commit that is not listed. */
static int64_t ordinal_of(GHashTable *commits, const char *hash)
{
    Commit *commit = g_hash_table_lookup(commits, hash);
    if (!commit || commit->ordinal != NO_INT)
        return commit ? commit->ordinal : 0;
    commit->ordinal = g_ascii_strtoll(commit->words[0], NULL, 10);
    for (char **parent = commit->words + 2; *parent && **parent; parent++) {
        int64_t earliest = ordinal_of(commits, *parent) + 1;
        commit->ordinal = MAX(commit->ordinal, earliest);
    }
    return commit->ordinal;
}

void ancestry_describe(Pin *pin, const char *dir)
{
    const Git git = { .dir = dir };
    const char *revision = pin->revision;
    g_autofree char *listing =
        revision ? git_read(&git, NULL, "rev-list", DEPTH, "--timestamp", "--parents", revision, "--", NULL)
                 : NULL;
    if (!listing)
        return;
    g_autoptr(GHashTable) commits = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, commit_free);
    g_auto(GStrv) lines = g_strsplit(listing, "\n", -1);
    for (char **line = lines; *line; line++) {
        if (!strchr(*line, ' '))
            continue;
        Commit *commit = g_new(Commit, 1);
        *commit = (Commit){ g_strsplit(*line, " ", -1), NO_INT };
        g_hash_table_replace(commits, commit->words[1], commit);
    }
    pin->ordinal = ordinal_of(commits, revision);

    /* In a shallow clone, only the commit's own text still names its parent. */
    g_autofree char *text =
        g_strv_length(lines) == 1 ? git_read(&git, NULL, "cat-file", "commit", revision, NULL) : NULL;
    g_auto(GStrv) header = g_strsplit(text ? text : "", "\n", 3);
    if (g_strv_length(header) == 3 && g_str_has_prefix(header[1], "parent "))
        set_text(&pin->parent, header[1] + strlen("parent "));
}
