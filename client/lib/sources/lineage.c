#include "client/lib/sources/lineage.h"

#include "client/lib/sources/refs.h"
#include "schema/util/fs.h"

/* A history can be far larger than a checkout. Commits are small; trees are needed only to ask which files a
 * commit changed; and older files are not sent at all. */
#define MOST_COMMITS "--max-count=20000"
#define MOST_TREES "--max-count=1000"

struct Lineage {
    char *name, *head;
    char *commit, *index; /* of uncommitted changes; otherwise NULL */
    GString *objects;     /* the commits, the tags and the manifest, one on each line */
};

void lineage_free(Lineage *lineage)
{
    if (!lineage)
        return;
    g_free(lineage->name);
    g_free(lineage->head);
    g_free(lineage->commit);
    g_free(lineage->index);
    g_string_free(lineage->objects, true);
    g_free(lineage);
}

const char *lineage_name(const Lineage *lineage)
{
    return lineage->name;
}

static bool has_parents(GHashTable *commits, char **parents, bool is_shallow)
{
    for (char **parent = parents; *parent; parent++)
        if (!g_hash_table_contains(commits, *parent))
            return false;
    /* A shallow clone hides the parents that it lacks. */
    return *parents || !is_shallow;
}

/* Fills the set `commits`. */
static bool add_commits(Lineage *lineage, const Git *git, GHashTable *commits, GString *manifest,
                        GError **error)
{
    g_autofree char *listing = git_read(git, error, "--no-replace-objects", "rev-list", MOST_COMMITS,
                                        "--parents", lineage->head, "--", NULL);
    if (!listing)
        return false;
    bool is_shallow = refs_are_shallow(git);
    g_auto(GStrv) lines = g_strsplit(listing, "\n", -1);
    for (char **line = lines; *line; line++)
        g_hash_table_add(commits, g_strndup(*line, strcspn(*line, " ")));
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit(g_strchomp(*line), " ", -1);
        g_string_append_printf(lineage->objects, "%s\n", words[0]);
        if (!has_parents(commits, words + 1, is_shallow))
            g_string_append_printf(manifest, "shallow %s\n", words[0]);
    }
    return true;
}

static bool add_tags(Lineage *lineage, const Git *git, GHashTable *commits, GString *manifest, GError **error)
{
    g_autofree char *listing = git_read(git, error, "for-each-ref",
                                        "--format=%(if)%(*objectname)%(then)%(*objectname)%(else)%("
                                        "objectname)%(end) %(objectname) %(refname)",
                                        "refs/tags", NULL);
    if (!listing)
        return false;
    g_auto(GStrv) lines = g_strsplit(listing, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", 3);
        if (g_strv_length(words) < 3 || !g_hash_table_contains(commits, words[0]))
            continue;
        g_string_append_printf(lineage->objects, "%s\n", words[1]);
        g_string_append_printf(manifest, "tag %s %s\n", words[1], words[2]);
    }
    return true;
}

static bool add_manifest(Lineage *lineage, const Git *git, const char *manifest, const char *scratch,
                         GError **error)
{
    if (!fs_write(scratch, manifest, strlen(manifest), error))
        return false;
    lineage->name = git_read(git, error, "hash-object", "-w", "--no-filters", "--", scratch, NULL);
    if (!lineage->name)
        return false;
    g_string_append_printf(lineage->objects, "%s\n", lineage->name);
    return true;
}

Lineage *lineage_of_head(const char *dir, const Snapshot *snapshot, const char *scratch, GError **error)
{
    g_autoptr(Lineage) lineage = g_new(Lineage, 1);
    *lineage = (Lineage){ .head = g_strdup(snapshot->head), .objects = g_string_new(NULL) };
    const Git git = { .dir = dir, .env = (const char **)snapshot->env };
    /* How far git shortens a hash depends on how many objects the repository has. */
    g_autofree char *shortened = git_read(&git, error, "rev-parse", "--short", lineage->head, NULL);
    if (!shortened)
        return NULL;
    g_autoptr(GString) manifest = g_string_new(NULL);
    g_string_printf(manifest, "commit %s\nabbrev %zu\n", lineage->head, strlen(shortened));
    g_autoptr(GHashTable) commits = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (!add_commits(lineage, &git, commits, manifest, error) ||
        !add_tags(lineage, &git, commits, manifest, error) ||
        !add_manifest(lineage, &git, manifest->str, scratch, error))
        return NULL;
    return g_steal_pointer(&lineage);
}

Lineage *lineage_of_changes(const char *dir, const Snapshot *snapshot, const char *scratch, GError **error)
{
    g_autoptr(Lineage) lineage = g_new(Lineage, 1);
    *lineage = (Lineage){ .head = g_strdup(snapshot->head),
                          .commit = g_strdup(snapshot->commit),
                          .index = g_strdup(snapshot->index ? snapshot->index : snapshot->head),
                          .objects = g_string_new(NULL) };
    const Git git = { .dir = dir, .env = (const char **)snapshot->env };
    g_autofree char *manifest =
        g_strdup_printf("commit %s\nhead %s\nindex %s\n", lineage->commit, lineage->head, lineage->index);
    return add_manifest(lineage, &git, manifest, scratch, error) ? g_steal_pointer(&lineage) : NULL;
}

/* Here and below, a partial clone is not made to fetch what it lacks. */
static char *list_older_trees(const Lineage *lineage, const Git *git, GError **error)
{
    g_autofree char *sent = g_strconcat("^", lineage->head, "^{tree}", NULL);
    return git_read(git, error, "--no-replace-objects", "rev-list", "--objects", "--missing=allow-any",
                    "--filter=blob:none", MOST_TREES, lineage->head, sent, "--", NULL);
}

static char *list_edited_files(const Lineage *lineage, const Git *git, GError **error)
{
    g_autofree char *sent = g_strconcat("^", lineage->commit, "^{tree}", NULL);
    g_autofree char *committed = g_strconcat(lineage->head, "^{tree}", NULL);
    g_autofree char *staged = g_strconcat(lineage->index, "^{tree}", NULL);
    return git_read(git, error, "rev-list", "--objects", "--missing=allow-any", committed, staged, sent, "--",
                    NULL);
}

bool lineage_list(const Lineage *lineage, const char *dir, char **env, const char *list, GError **error)
{
    const Git git = { .dir = dir, .env = (const char **)env };
    g_autofree char *files =
        lineage->commit ? list_edited_files(lineage, &git, error) : list_older_trees(lineage, &git, error);
    if (!files)
        return false;
    g_autofree char *all = g_strconcat(files, *files ? "\n" : "", lineage->objects->str, NULL);
    return fs_write(list, all, strlen(all), error);
}
