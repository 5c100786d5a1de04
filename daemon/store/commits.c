#include "daemon/store/commits.h"

#include "daemon/store/db.h"
#include "schema/util/forge.h"
#include "schema/util/text.h"

enum { SUBJECT_CHARACTERS = 200 };

/* It is cut only once it is masked, since part of a secret may have no shape. */
static char *publish_subject(const Secrets *secrets, const char *subject)
{
    g_autofree char *masked = secrets_mask(secrets, subject);
    if (!masked || g_utf8_strlen(masked, -1) <= SUBJECT_CHARACTERS)
        return g_steal_pointer(&masked);
    g_autofree char *start = g_utf8_substring(masked, 0, SUBJECT_CHARACTERS - 1);
    return g_strconcat(start, "…", NULL);
}

/* Any client can send any text as a forge, and it ends up in links. */
static char *publish_forge(const Secrets *secrets, const char *sent)
{
    g_autofree char *forge = forge_from_remote(sent);
    g_autofree char *masked = secrets_mask_name(secrets, forge);
    return streq(masked, forge) ? g_steal_pointer(&forge) : NULL;
}

/* A subject is replaced only to mask a secret that an earlier job did not have. */
static bool note_commit(Store *store, const Ancestor *commit, const char *forge, const Secrets *secrets,
                        bool casual, GError **error)
{
    if (!text_is_object_name(commit->revision))
        return true;
    if (!db_run(store, error, "INSERT INTO revisions (hash, parents) VALUES (?, ?) ON CONFLICT DO NOTHING",
                "tl", commit->revision, commit->parents))
        return false;
    g_autofree char *subject = publish_subject(secrets, commit->subject);
    return !subject ||
           db_run(store, error,
                  "UPDATE revisions SET subject = iif(subject IS NULL OR instr(?2, ?5), ?2, subject), "
                  "forge = iif(?4, coalesce(forge, ?3), coalesce(?3, forge)) WHERE hash = ?1",
                  "tttit", commit->revision, subject, forge, (int64_t)casual, WITHHELD);
}

/* Clones of a repository need not have the same tags, so one is forgotten only by the clone that had it. */
static bool note_tags(Store *store, const RepositoryNotes *notes, const char *forge, const Secrets *secrets,
                      GError **error)
{
    const char *repository = forge ? forge : notes->checkout ? notes->checkout : "";
    if (notes->has_all_tags &&
        !db_run(store, error, "DELETE FROM tags WHERE checkout = ?", "t", notes->checkout))
        return false;
    EACH(const Pair, tag, notes->tags) {
        g_autofree char *name = secrets_mask_name(secrets, tag->name);
        if (text_is_object_name(tag->text) && !db_run(store, error, "REPLACE INTO tags VALUES (?, ?, ?, ?)",
                                                      "tttt", repository, name, tag->text, notes->checkout))
            return false;
    }
    return !notes->checkout ||
           db_run(store, error, "REPLACE INTO checkouts (path) VALUES (?)", "t", notes->checkout);
}

bool commits_note(Store *store, const GPtrArray *all, const Secrets *secrets, bool casual, GError **error)
{
    EACH(const RepositoryNotes, notes, all) {
        g_autofree char *forge = publish_forge(secrets, notes->forge);
        EACH(const Ancestor, commit, notes->commits)
            if (!note_commit(store, commit, forge, secrets, casual, error))
                return false;
        if (!casual && !note_tags(store, notes, forge, secrets, error))
            return false;
    }
    return true;
}

bool commits_note_job(Store *store, int64_t job, const GPtrArray *notes, const Secrets *secrets,
                      GError **error)
{
    int64_t is_ab = db_count(store, error, "SELECT ab FROM jobs WHERE id = ?", "i", job);
    return is_ab >= 0 && db_begin(store, false, error) &&
           db_end(store, commits_note(store, notes, secrets, is_ab, error), error);
}

/* The walk stops at commits that were measured, whose own jobs bring them. */
static bool add_ancestors(Store *store, RepositoryNotes *notes, const char *revision, GError **error)
{
    GPtrArray *commits = db_records(
        store, ancestor_type(), error,
        "WITH RECURSIVE walk(hash, parents, subject) AS (SELECT hash, parents, subject FROM revisions "
        "WHERE hash = ? UNION SELECT r.hash, r.parents, NULL FROM walk w CROSS JOIN json_each(w.parents) p "
        "CROSS JOIN revisions r ON r.hash = p.value WHERE r.subject IS NULL LIMIT 2000) "
        "SELECT hash AS revision, parents AS 'parents:json', subject FROM walk",
        "t", revision);
    if (commits)
        g_ptr_array_extend_and_steal(notes->commits, commits);
    return commits != NULL;
}

/* A later job brings the tags that earlier ones' commits have gained. */
static bool add_tags(Store *store, RepositoryNotes *notes, const char *revision, GError **error)
{
    g_autoptr(json_t) rows = db_rows(store, error,
                                     "SELECT name, hash FROM tags CROSS JOIN revisions USING (hash) "
                                     "WHERE subject IS NOT NULL AND (forge IS ? OR hash = ?) GROUP BY name",
                                     "tt", notes->forge, revision);
    for (size_t i = 0; i < json_array_size(rows); i++)
        pairs_add(notes->tags, json_get_text(json_array_get(rows, i), "name"),
                  json_get_text(json_array_get(rows, i), "hash"));
    return rows != NULL;
}

GPtrArray *commits_of_job(Store *store, int64_t job, GError **error)
{
    g_autoptr(json_t) rows = db_rows(
        store, error,
        "SELECT DISTINCT hash, forge FROM variants CROSS JOIN revisions ON hash = revision WHERE job = ?",
        "i", job);
    g_autoptr(GPtrArray) all = rows ? records_new(repository_notes_type()) : NULL;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *revision = json_get_text(json_array_get(rows, i), "hash");
        RepositoryNotes *notes = repository_notes_new();
        g_ptr_array_add(all, notes);
        notes->forge = g_strdup(json_get_text(json_array_get(rows, i), "forge"));
        if (!add_ancestors(store, notes, revision, error) || !add_tags(store, notes, revision, error))
            return NULL;
    }
    return g_steal_pointer(&all);
}

Commit *commits_describe(Store *store, const char *revision, GError **error)
{
    g_autoptr(json_t) rows =
        db_rows(store, error,
                "SELECT ?1 AS revision, subject, forge, (SELECT json_group_array(name) FROM "
                "(SELECT DISTINCT name FROM tags WHERE hash = ?1 ORDER BY name)) AS 'tags:json' "
                "FROM (SELECT 1) LEFT JOIN revisions ON hash = ?1",
                "t", revision);
    Commit *commit = commit_from_json(json_array_get(rows, 0), error);
    if (commit)
        commit->url = forge_commit_url(json_get_text(json_array_get(rows, 0), "forge"), revision);
    return commit;
}

bool commits_compare_url(Store *store, const char *from, const char *to, char **url, GError **error)
{
    g_autoptr(GPtrArray) forges = db_texts(
        store, error,
        "SELECT forge FROM revisions WHERE hash IN (?1, ?2) AND forge IS NOT NULL ORDER BY hash = ?1", "tt",
        from, to);
    *url = forges && forges->len ? forge_compare_url(forges->pdata[0], from, to) : NULL;
    return forges != NULL;
}

bool commits_parents(Store *store, const char *revision, GPtrArray **parents, GError **error)
{
    g_autoptr(GPtrArray) found = db_records(
        store, ancestor_type(), error,
        "SELECT hash AS revision, parents AS 'parents:json' FROM revisions WHERE hash = ?", "t", revision);
    *parents = found && found->len ? g_ptr_array_ref(((Ancestor *)found->pdata[0])->parents) : NULL;
    return found != NULL;
}

GPtrArray *commits_checkouts(Store *store, GError **error)
{
    return db_texts(store, error, "SELECT path FROM checkouts ORDER BY turn DESC LIMIT 50", "");
}
