#include "client/lib/sources/notes.h"

#include "client/lib/sources/refs.h"
#include "schema/util/forge.h"
#include "schema/util/git.h"

/* These keep a request small. A longer range has no count, and older tags are not shown. */
#define DEPTH "--max-count=2000"
enum { MOST_COMMITS = 10000, MOST_TAGS = 2000, SUBJECT_BYTES = 2000 };

GPtrArray *notes_read_tags(const char *dir)
{
    g_autofree char *count = g_strdup_printf("--count=%d", MOST_TAGS);
    g_autofree char *listing = git_read(
        &(Git){ .dir = dir }, NULL, "for-each-ref", count, "--sort=-creatordate",
        "--format=%(if)%(*objectname)%(then)%(*objectname)%(else)%(objectname)%(end) %(refname:lstrip=2)",
        "refs/tags", NULL);
    if (!listing)
        return NULL;
    GPtrArray *tags = pairs_new();
    g_auto(GStrv) lines = g_strsplit(listing, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", 2);
        if (g_strv_length(words) == 2 && g_utf8_validate(words[1], -1, NULL))
            pairs_add(tags, words[1], words[0]);
    }
    return tags;
}

/* That of the remote `origin`, or else of the first that has one. */
static char *find_forge(const Git *git)
{
    g_autoptr(GPtrArray) entries =
        git_list(git, NULL, "config", "-z", "--get-regexp", "^remote\\..*\\.url$", NULL);
    g_autofree char *first = NULL;
    for (guint i = 0; entries && i < entries->len; i++) {
        g_auto(GStrv) entry = g_strsplit(entries->pdata[i], "\n", 2);
        g_autofree char *forge = forge_from_remote(entry[1]);
        if (forge && streq(entry[0], "remote.origin.url"))
            return g_steal_pointer(&forge);
        if (!first)
            first = g_steal_pointer(&forge);
    }
    return g_steal_pointer(&first);
}

static RepositoryNotes *notes_of(GPtrArray *all, const char *dir, const char *url)
{
    EACH(RepositoryNotes, notes, all)
        if (streq(notes->checkout, dir))
            return notes;
    const Git git = { .dir = dir };
    RepositoryNotes *notes = repository_notes_new();
    g_ptr_array_add(all, notes);
    notes->checkout = g_strdup(dir);
    notes->forge = url ? forge_from_remote(url) : find_forge(&git);
    GPtrArray *tags = notes_read_tags(dir);
    if (tags) {
        notes->has_all_tags = tags->len < MOST_TAGS && !refs_are_shallow(&git);
        g_ptr_array_unref(notes->tags);
        notes->tags = tags;
    }
    return notes;
}

/* A shallow clone hides the parents that it lacks, but the commit's own text still names them. */
static void read_hidden_parents(Ancestor *commit, const Git *git)
{
    g_autofree char *text = git_read(git, NULL, "cat-file", "commit", commit->revision, NULL);
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line && **line; line++)
        if (g_str_has_prefix(*line, "parent "))
            texts_add(commit->parents, *line + strlen("parent "));
}

/* An ancestor with no parents may be the edge of a shallow clone, so it stays unknown. */
static void add_ancestors(RepositoryNotes *notes, const Git *git, const char *revision)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    EACH(const Ancestor, commit, notes->commits)
        g_hash_table_add(listed, commit->revision);
    const char *depth = notes->commits->len < MOST_COMMITS ? DEPTH : "--max-count=1";
    g_autofree char *listing = git_read(git, NULL, "rev-list", depth, "--parents", revision, "--", NULL);
    g_auto(GStrv) lines = g_strsplit(listing ? listing : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit(g_strchomp(*line), " ", -1);
        if (!words[0] || g_hash_table_contains(listed, words[0]) || (!words[1] && !streq(words[0], revision)))
            continue;
        Ancestor *commit = ancestor_new();
        g_ptr_array_add(notes->commits, commit);
        commit->revision = g_strdup(words[0]);
        for (char **parent = words + 1; *parent; parent++)
            texts_add(commit->parents, *parent);
        if (!words[1])
            read_hidden_parents(commit, git);
    }
}

void notes_add(GPtrArray *all, const char *dir, const char *url, const char *revision)
{
    const Git git = { .dir = dir };
    RepositoryNotes *notes = notes_of(all, dir, url);
    add_ancestors(notes, &git, revision);
    Ancestor *commit = list_find(notes->commits, revision);
    if (!commit || commit->subject)
        return;
    g_autofree char *subject = git_read(&git, NULL, "log", "-1", "--no-show-signature", "--encoding=UTF-8",
                                        "--format=%s", revision, "--", NULL);
    if (subject)
        commit->subject = g_utf8_make_valid(subject, (gssize)MIN(strlen(subject), SUBJECT_BYTES));
}
