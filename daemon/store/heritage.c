/* A series is named by a digest of its case's own code. Values without an edition are from before that, and
 * their series is named by their whole workload, until the first value with one takes it over. That is its
 * heir if it has the same whole workload. Failing that, the case's latest series gets it as a guess, which
 * shows as an edit, and gives way if the true heir comes after all. */
#include "daemon/store/heritage.h"

#include "daemon/store/db.h"

/* The series of one case, variant, metric, device and method. */
#define SIBLING(X) X(INT, id) X(TEXT, workload) X(TEXT, former)
DECLARE_RECORD(Sibling, sibling, SIBLING)

static GPtrArray *list_siblings(Store *store, const Subject *s, const Figure *figure, GError **error)
{
    return db_records(store, sibling_type(), error,
                      "SELECT id, workload, former FROM series "
                      "WHERE (case_name, name, variant, metric, device, method) = (?, ?, ?, ?, ?, ?)",
                      "tttttt", s->case_name, s->name, s->variant, figure->metric, s->device, s->method);
}

static int64_t add_series(Store *store, const Subject *s, const Figure *figure, GError **error)
{
    if (!db_run(
            store, error,
            "INSERT INTO series (name, case_name, variant, metric, device, workload, method, unit, better, "
            "former) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            "tttttttttt", s->name, s->case_name, s->variant, figure->metric, s->device, s->workload,
            s->method, figure->unit, better_names[figure->better], s->edition ? s->whole : NULL))
        return -1;
    return sqlite3_last_insert_rowid(store->db);
}

static const Sibling *find_named(const GPtrArray *siblings, const Subject *subject)
{
    EACH(const Sibling, sibling, siblings)
        if (!subject->edition && sibling->former && streq(sibling->former, subject->workload))
            return sibling;
    EACH(const Sibling, sibling, siblings)
        if (streq(sibling->workload, subject->workload))
            return sibling;
    return NULL;
}

/* The series that has old values of the subject's whole workload, and no true heir to them yet. */
static bool find_elder(Store *store, const GPtrArray *siblings, const Subject *subject, const Sibling **elder,
                       GError **error)
{
    EACH(const Sibling, sibling, siblings) {
        if (streq(sibling->workload, subject->workload) ||
            !streq(sibling->former ? sibling->former : sibling->workload, subject->whole))
            continue;
        int64_t awaits =
            db_count(store, error,
                     "SELECT NOT EXISTS (SELECT 1 FROM measurements m CROSS JOIN variants v ON v.job = m.job "
                     "  WHERE (m.series, v.name, v.workload) = (?1, ?2, ?3) AND m.edition NOTNULL) "
                     "AND EXISTS (SELECT 1 FROM measurements WHERE series = ?1 AND edition ISNULL)",
                     "itt", sibling->id, subject->variant, subject->whole);
        if (awaits < 0)
            return false;
        if (awaits)
            *elder = sibling;
    }
    return true;
}

/* The one that was measured last, unless the case has had an edition before: it has then been told to differ.
 * All commands have one name, so theirs would be no guess at all. */
static bool guess_elder(Store *store, const GPtrArray *siblings, const Subject *subject,
                        const Sibling **elder, GError **error)
{
    if (g_str_has_prefix(subject->method, "command/"))
        return true;
    EACH(const Sibling, sibling, siblings)
        if (sibling->former)
            return true;
    int64_t latest = 0;
    EACH(const Sibling, sibling, siblings) {
        int64_t job =
            db_count(store, error, "SELECT max(job) FROM measurements WHERE series = ?", "i", sibling->id);
        if (job < 0)
            return false;
        if (job > latest)
            *elder = sibling;
        latest = MAX(latest, job);
    }
    return true;
}

static int64_t take_over(Store *store, const Sibling *series, const Subject *subject, GError **error)
{
    const char *former = streq(series->workload, subject->workload) ? subject->whole : series->workload;
    if (!db_run(store, error, "UPDATE series SET workload = ?, former = ? WHERE id = ?", "tti",
                subject->workload, former, series->id))
        return -1;
    return series->id;
}

static bool move_old_values(Store *store, int64_t from, int64_t to, GError **error)
{
    return db_run(store, error,
                  "UPDATE renamed SET new = ?2 WHERE new = ?1 AND (job, case_position) IN "
                  "(SELECT job, case_position FROM measurements WHERE series = ?1 AND edition ISNULL)",
                  "ii", from, to) &&
           db_run(store, error, "UPDATE measurements SET series = ?2 WHERE series = ?1 AND edition ISNULL",
                  "ii", from, to);
}

/* Does to the series `old` what the subject's own host has done to it. */
static int64_t pass_on(Store *store, const GPtrArray *siblings, int64_t old, const Subject *subject,
                       GError **error)
{
    int64_t heir = old;
    EACH(const Sibling, sibling, siblings)
        if (streq(sibling->workload, subject->heir))
            heir = sibling->id;
    if (!db_run(store, error,
                "UPDATE series SET workload = ?2, former = ?3 WHERE id = ?1 AND (former ISNULL "
                "OR NOT EXISTS (SELECT 1 FROM measurements WHERE series = ?1 AND edition ISNULL))",
                "itt", heir, subject->heir, subject->workload))
        return -1;
    return heir == old || move_old_values(store, old, heir, error) ? heir : -1;
}

int64_t heritage_find_series(Store *store, const Subject *subject, const Figure *figure, GError **error)
{
    g_autoptr(GPtrArray) siblings = list_siblings(store, subject, figure, error);
    if (!siblings)
        return -1;
    const Sibling *own = find_named(siblings, subject), *elder = NULL;
    if (!subject->edition) {
        int64_t old = own ? own->id : add_series(store, subject, figure, error);
        bool is_settled = !subject->heir || (own && own->former);
        return old < 0 || is_settled ? old : pass_on(store, siblings, old, subject, error);
    }
    if (!find_elder(store, siblings, subject, &elder, error) ||
        (!own && !elder && !guess_elder(store, siblings, subject, &elder, error)))
        return -1;
    if (!own && elder && !elder->former)
        return take_over(store, elder, subject, error);
    int64_t id = !own          ? add_series(store, subject, figure, error)
                 : own->former ? own->id
                               : take_over(store, own, subject, error);
    return id >= 0 && (!elder || move_old_values(store, elder->id, id, error)) ? id : -1;
}
