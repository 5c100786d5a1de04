/* In the statements, ?1 is the job's id in `scratch`, and ?2 its id here. */
#include "daemon/store/archived_history.h"

#include "daemon/store/commits.h"
#include "daemon/store/db.h"
#include "daemon/store/series.h"

// clang-format off
#define SERIES_COLUMNS "name, case_name, variant, metric, device, workload, method, unit, better"
#define FAMILY(s) "(" s ".case_name, " s ".name, " s ".variant, " s ".metric, " s ".device, " s ".method)"
#define IS_SAME(here, there) FAMILY(here) " = " FAMILY(there) " AND " here ".workload = " there ".workload "

/* Each scratch value `m`, with its series `a` there, and its job `j` and variant `v` here. */
#define SCRATCH_VALUES                                                                                      \
    " FROM main.jobs j CROSS JOIN scratch.measurements m ON (j.id, m.job) = (?2, ?1) "                      \
    "CROSS JOIN scratch.series a ON a.id = m.series "                                                       \
    "CROSS JOIN main.variants v ON (v.job, v.name) = (?2, a.variant) "
#define ORDINAL "coalesce(v.ordinal, j.measured_at, j.finished_at)"
/* The value is from before editions, and its series has had another name since: see heritage.c. */
#define IS_PASSED_ON "(m.edition ISNULL AND a.former NOTNULL AND a.former = v.workload)"

/* The case has no series here that heritage.c might choose, or have to change, besides the value's own. That
 * is so for most values, which are then copied many times faster than series_add() stores them. */
#define IS_PLAIN                                                                                             \
    "NOT EXISTS (SELECT 1 FROM main.series o WHERE " FAMILY("o") " = " FAMILY("a")                           \
    " AND (o.workload <> a.workload OR (m.edition NOTNULL AND o.former ISNULL)"                          \
    " OR (" IS_PASSED_ON " AND o.former IS NOT a.former)))"

/* A commit that is known here keeps its place, so that all jobs of it stand together. */
static const char *const plain_steps[] = {
    "DELETE FROM main.measurements WHERE job = ?2",
    "DELETE FROM main.renamed WHERE job = ?2 AND carried",

    "INSERT INTO main.commits (hash, ordinal) SELECT hash, ordinal FROM scratch.commits "
    "WHERE hash IN (SELECT revision FROM main.variants WHERE job = ?2) ON CONFLICT DO NOTHING",

    "UPDATE main.variants SET ordinal = coalesce((SELECT ordinal FROM main.commits WHERE hash = revision), ordinal) "
    "WHERE job = ?2 AND ordinal NOTNULL",

    "INSERT INTO main.series (" SERIES_COLUMNS ", former) SELECT a.name, a.case_name, a.variant, a.metric, "
    "a.device, a.workload, a.method, a.unit, a.better, "
    "iif(m.edition NOTNULL OR " IS_PASSED_ON ", v.workload, NULL)" SCRATCH_VALUES
    "WHERE NOT EXISTS (SELECT 1 FROM main.series o WHERE " FAMILY("o") " = " FAMILY("a") ") "
    "ORDER BY a.id ON CONFLICT DO NOTHING",

    "INSERT INTO main.measurements (job, case_position, series, ordinal, value, why, edition) "
    "SELECT ?2, m.case_position, s.id, " ORDINAL ", m.value, m.why, m.edition" SCRATCH_VALUES
    "CROSS JOIN main.series s ON " IS_SAME("s", "a") "WHERE " IS_PLAIN,
    NULL,
};

static const char other_values[] =
    "SELECT m.case_position AS position, " ORDINAL " AS ordinal, a.name, a.case_name, a.variant, a.device, "
    "iif(" IS_PASSED_ON ", a.former, a.workload) AS workload, iif(" IS_PASSED_ON ", a.workload, NULL) AS heir, "
    "m.edition, v.workload AS whole, a.method, a.metric, a.unit, a.better, m.value, m.why"
    SCRATCH_VALUES "WHERE m.case_position BETWEEN ?3 AND ?4 AND NOT " IS_PLAIN;

static const char *const rename_steps[] = {
    "INSERT INTO main.series (" SERIES_COLUMNS ") SELECT " SERIES_COLUMNS " FROM scratch.series WHERE id IN "
    "(SELECT old FROM scratch.renamed WHERE job = ?1 UNION SELECT new FROM scratch.renamed WHERE job = ?1) "
    "AND ?2 ORDER BY id ON CONFLICT DO NOTHING",

    "INSERT INTO main.renamed (old, new, job, case_position, carried) SELECT o.id, n.id, ?2, r.case_position, 1 "
    "FROM scratch.renamed r CROSS JOIN scratch.series a ON a.id = r.old "
    "CROSS JOIN scratch.series b ON b.id = r.new CROSS JOIN main.series o ON " IS_SAME("o", "a")
    "CROSS JOIN main.series n ON " IS_SAME("n", "b") "WHERE r.job = ?1 ORDER BY r.turn",
    NULL,
};
// clang-format on

static bool run_all(Store *store, const char *const *statements, int64_t from, int64_t job, GError **error)
{
    for (; *statements; statements++)
        if (!db_run(store, error, *statements, "ii", from, job))
            return false;
    return true;
}

#define SCRATCH_VALUE(X)                                                                                     \
    X(INT, position)                                                                                         \
    X(INT, ordinal)                                                                                          \
    X(TEXT, name)                                                                                            \
    X(TEXT, case_name)                                                                                       \
    X(TEXT, variant)                                                                                         \
    X(TEXT, device)                                                                                          \
    X(TEXT, workload)                                                                                        \
    X(TEXT, edition)                                                                                         \
    X(TEXT, whole)                                                                                           \
    X(TEXT, heir)                                                                                            \
    X(TEXT, method)                                                                                          \
    X(TEXT, metric)                                                                                          \
    X(TEXT, unit)                                                                                            \
    STORED_BETTER(X)                                                                                         \
    X(NUMBER, value)                                                                                         \
    X(TEXT, why)
DECLARE_RECORD(ScratchValue, scratch_value, SCRATCH_VALUE)

static bool add_value(Store *store, int64_t job, const ScratchValue *value, GError **error)
{
    const Subject subject = { .job = job,
                              .case_position = value->position,
                              .ordinal = value->ordinal,
                              .name = value->name,
                              .case_name = value->case_name,
                              .variant = value->variant,
                              .device = value->device,
                              .workload = value->workload,
                              .edition = value->edition,
                              .whole = value->whole,
                              .heir = value->heir,
                              .method = value->method };
    const Figure figure = { .metric = value->metric,
                            .unit = value->unit,
                            .better = value->better,
                            .value = value->value,
                            .why = value->why };
    return series_add(store, &subject, &figure, error);
}

#define PAGE(X) X(MAYBE_INT, first) X(INT, last)
DECLARE_RECORD(CasePage, case_page, PAGE)

static bool add_other_values(Store *store, int64_t from, int64_t job, GError **error)
{
    g_autoptr(GPtrArray) pages =
        db_records(store, case_page_type(), error,
                   "SELECT min(position) AS first, max(position) AS last FROM (SELECT position, "
                   "row_number() OVER (ORDER BY position) / 200 AS page FROM scratch.cases WHERE job = ?) "
                   "GROUP BY page",
                   "i", from);
    if (!pages)
        return false;
    EACH(const CasePage, page, pages) {
        g_autoptr(GPtrArray) values = db_records(store, scratch_value_type(), error, other_values, "iiii",
                                                 from, job, page->first, page->last);
        if (!values)
            return false;
        EACH(const ScratchValue, value, values)
            if (!add_value(store, job, value, error))
                return false;
    }
    return true;
}

#define OWN_MOVE(X) X(INT, turn) X(INT, old) X(INT, new) X(INT, position)
DECLARE_RECORD(OwnMove, own_move, OWN_MOVE)

/* What `rename` did here to an earlier copy is done again, unless the job's own host has moved the value. */
static bool repeat_renames(Store *store, int64_t job, GError **error)
{
    g_autoptr(GPtrArray) moves = db_records(
        store, own_move_type(), error,
        "SELECT turn, old, new, case_position AS position FROM main.renamed WHERE job = ? AND NOT carried "
        "ORDER BY turn",
        "i", job);
    if (!moves)
        return false;
    EACH(const OwnMove, move, moves) {
        if (!db_run(store, error,
                    "UPDATE OR IGNORE main.measurements SET series = ? "
                    "WHERE (job, case_position, series) = (?, ?, ?)",
                    "iiii", move->new, job, move->position, move->old))
            return false;
        if (!db_run(
                store, error,
                sqlite3_changes(store->db)
                    ? "UPDATE main.renamed SET turn = (SELECT max(turn) + 1 FROM main.renamed) WHERE turn = ?"
                    : "DELETE FROM main.renamed WHERE turn = ?",
                "i", move->turn))
            return false;
    }
    return true;
}

#define NOTED(X) X(RECORD, notes, RepositoryNotes, repository_notes) X(BOOL, ab)
DECLARE_RECORD(Noted, noted, NOTED)

static bool note_repositories(Store *store, int64_t from, GError **error)
{
    g_autoptr(GPtrArray) rows = db_records(store, noted_type(), error,
                                           "SELECT notes AS 'notes:json', ab AS 'ab:bool' FROM "
                                           "scratch.repositories JOIN scratch.jobs ON id = job "
                                           "WHERE job = ?",
                                           "i", from);
    if (!rows)
        return false;
    EACH(const Noted, row, rows) {
        g_autoptr(GPtrArray) notes = g_ptr_array_new();
        g_ptr_array_add(notes, row->notes);
        if (!commits_note(store, notes, NULL, row->ab, error))
            return false;
    }
    return true;
}

bool archived_history_join(Store *store, int64_t from, int64_t job, GError **error)
{
    if (!run_all(store, plain_steps, from, job, error))
        return false;
    int64_t copied = sqlite3_changes(store->db);
    int64_t all =
        db_count(store, error, "SELECT count(*) FROM scratch.measurements WHERE job = ?", "i", from);
    if (all < 0 || (copied < all && !add_other_values(store, from, job, error)))
        return false;
    return run_all(store, rename_steps, from, job, error) && repeat_renames(store, job, error) &&
           note_repositories(store, from, error);
}
