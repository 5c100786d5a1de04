#include "client/lib/sources/refs.h"

#include "schema/util/text.h"

static char *lookup(const Git *git, const char *prefix, const char *ref)
{
    g_autofree char *revision = g_strconcat(prefix, *ref ? ref : "HEAD", "^{commit}", NULL);
    g_autofree char *commit =
        git_read(git, NULL, "rev-parse", "--verify", "--quiet", "--end-of-options", revision, NULL);
    return text_is_object_name(commit) ? g_steal_pointer(&commit) : NULL;
}

bool refs_are_shallow(const Git *git)
{
    g_autofree char *shallow = git_read(git, NULL, "rev-parse", "--is-shallow-repository", NULL);
    return streq(shallow, "true");
}

bool refs_start_at_head(const char *ref)
{
    return g_regex_match_simple("^HEAD($|[~^])", ref, 0, 0);
}

static const char *shallow_hint(const Git *git)
{
    return refs_are_shallow(git) ? ": the clone is shallow, so fetch more of its history" : "";
}

static char *resolve_one(const Git *git, const char *ref, GError **error)
{
    char *commit = lookup(git, "", ref);
    /* As `git checkout` does: a CI runner's clone often has a branch only as its remote's. */
    if (!commit)
        commit = lookup(git, "refs/remotes/origin/", ref);
    if (commit)
        return commit;
    g_autofree char *listing = git_read(git, NULL, "for-each-ref", "--format=%(refname:short)", NULL);
    g_auto(GStrv) names = g_strsplit(listing ? listing : "", "\n", -1);
    const char *nearest = text_nearest(ref, (const char **)names);
    if (nearest)
        return fail_null(error, ERROR_INPUT, "unknown ref \"%s\": did you mean \"%s\"?", ref, nearest);
    return fail_null(error, ERROR_INPUT, "unknown ref \"%s\": no commit, branch or tag has that name%s", ref,
                     shallow_hint(git));
}

char *refs_resolve(const char *dir, const char *ref, GError **error)
{
    const Git git = { .dir = dir };
    g_auto(GStrv) ends = g_strsplit(ref, "...", 2);
    if (!ends[0] || !ends[1])
        return resolve_one(&git, ref, error);
    g_autofree char *first = resolve_one(&git, ends[0], error);
    g_autofree char *second = first ? resolve_one(&git, ends[1], error) : NULL;
    if (!second)
        return NULL;
    char *base = git_read(&git, NULL, "merge-base", first, second, NULL);
    if (!base)
        fail(error, ERROR_INPUT, "\"%s\" and \"%s\" have no common ancestor%s", ends[0], ends[1],
             shallow_hint(&git));
    return base;
}
