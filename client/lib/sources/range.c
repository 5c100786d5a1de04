#include "client/lib/sources/range.h"

#include "client/lib/cli.h"
#include "client/lib/sources/mirror.h"
#include "client/lib/sources/refs.h"
#include "schema/spec/spec.h"

/* The folder of a repository that has the refs. */
static char *find_repository(const char *source, char **refs, GError **error)
{
    if (!spec_source_is_url(source))
        return git_run(&(Git){ .dir = source }, NULL, "rev-parse", "--git-dir", NULL)
                   ? g_strdup(source)
                   : fail_null(error, ERROR_INPUT, "%s is no git repository, so it has no past commits",
                               source);
    g_autoptr(GHashTable) fetched = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *dir = mirror_fetch(source, refs[0], fetched, error);
    if (!dir || !refs[1])
        return g_steal_pointer(&dir);
    return mirror_fetch(source, refs[1], fetched, error);
}

/* `old` may be NULL. */
static GPtrArray *list_between(const Git *git, const char *old, const char *new, GError **error)
{
    g_autofree char *revisions = old ? g_strconcat(old, "..", new, NULL) : g_strdup(new);
    g_autoptr(GPtrArray) lines = git_list(git, error, "log", "-z", "--no-show-signature", "--first-parent",
                                          "--reverse", "--format=%H %s", revisions, "--", NULL);
    if (!lines)
        return NULL;
    GPtrArray *commits = pairs_new();
    EACH(const char, line, lines) {
        g_autofree char *valid = g_utf8_make_valid(line, -1);
        g_auto(GStrv) parts = g_strsplit(valid, " ", 2);
        pairs_add(commits, parts[0], parts[1] ? parts[1] : "");
    }
    return commits;
}

GPtrArray *range_list(const char *source, const char *range, GError **error)
{
    g_auto(GStrv) refs = g_strsplit(range, "..", -1);
    guint count = g_strv_length(refs);
    if (count < 1 || count > 2 || strstr(range, "..."))
        return fail_null(error, ERROR_INPUT,
                         "\"%s\" is no range of commits: write OLD..NEW, as in v1.0..main", range);
    g_autofree char *dir = find_repository(source, refs, error);
    g_autofree char *new = dir ? refs_resolve(dir, refs[count - 1], error) : NULL;
    g_autofree char *old = new &&count == 2 ? refs_resolve(dir, refs[0], error) : NULL;
    if (!new || (count == 2 && !old))
        return NULL;
    const Git git = { .dir = dir };
    bool is_joined = old && git_run(&git, NULL, "merge-base", old, new, NULL);
    if (!is_joined && refs_are_shallow(&git))
        cli_say("warning: %s is a shallow clone, so the range ends where its history does\n"
                "hint: git fetch --unshallow",
                source);
    else if (old && !is_joined)
        return fail_null(error, ERROR_INPUT, "the ends of %s have no history in common", range);
    g_autoptr(GPtrArray) commits = list_between(&git, old, new, error);
    if (commits && commits->len == 0)
        return fail_null(error, ERROR_INPUT, "the range %s has no commits: %s", range,
                         streq(old, new) ? "its ends are the same, and the first is left out"
                                         : "the older one comes first");
    return g_steal_pointer(&commits);
}

GArray *range_coarse_to_fine(guint count, guint wanted)
{
    typedef struct {
        guint low, high;
    } Gap;
    GArray *places = g_array_new(false, false, sizeof(guint));
    g_autoptr(GArray) gaps = g_array_new(false, false, sizeof(Gap));
    const Gap whole = { 0, count - 1 };
    g_array_append_val(places, whole.high);
    g_array_append_val(places, whole.low);
    g_array_append_val(gaps, whole);
    for (guint i = 0; i < gaps->len && places->len < MIN(count, wanted); i++) {
        const Gap gap = g_array_index(gaps, Gap, i);
        const guint middle = gap.low + (gap.high - gap.low) / 2;
        if (middle == gap.low)
            continue;
        const Gap halves[] = { { middle, gap.high }, { gap.low, middle } };
        g_array_append_val(places, middle);
        g_array_append_vals(gaps, halves, G_N_ELEMENTS(halves));
    }
    return g_array_set_size(places, MIN(count, wanted));
}
