#include "daemon/store/entries.h"

#include "daemon/store/db.h"
#include "schema/words.h"

static const char *variant_with_role(const json_t *variants, const char *role)
{
    for (size_t i = 0; i < json_array_size(variants); i++)
        if (streq(json_get_text(json_array_get(variants, i), "role"), role))
            return json_get_text(json_array_get(variants, i), "name");
    return NULL;
}

/* The name under which a variant's figures appear in a row, or NULL if they do not belong there. */
static const char *member_for(const json_t *head, const json_t *row, const char *variant)
{
    const json_t *variants = json_object_get(head, "variants");
    if (streq(variant, json_get_text(row, "variant")))
        return "value";
    if (streq(variant, variant_with_role(variants, "baseline")))
        return "baseline";
    return streq(variant, variant_with_role(variants, "reference")) ? "reference" : NULL;
}

static void add_measurement(json_t *row, const char *member, const json_t *measurement)
{
    json_t *metrics = json_ensure_object(row, "metrics");
    const char *name = json_get_text(measurement, "metric");
    if (!json_object_get(metrics, name))
        json_object_set_new(metrics, name, json_pack("{sn sn}", "baseline", "value"));
    json_t *metric = json_object_get(metrics, name);
    json_object_set(metric, member, json_object_get(measurement, "value"));
    if (!streq(json_get_text(measurement, "unit"), metric_unit(name)))
        json_object_set(metric, "unit", json_object_get(measurement, "unit"));
    if (streq(json_get_text(measurement, "better"), "higher"))
        json_set_text(metric, "better", "higher");
    if (json_get_text(measurement, "why"))
        json_object_set(metric, "why", json_object_get(measurement, "why"));
}

static void add_round(json_t *row, const char *member, const json_t *round)
{
    json_t *entry = json_pack("{sO sO}", "round", json_object_get(round, "round"), "calls",
                              json_object_get(round, "calls"));
    json_object_update(entry, json_object_get(round, "samples"));
    json_array_append_new(json_ensure_array(json_ensure_object(row, "samples"), member), entry);
}

/* Hands each item to the rows of its case. Rows and items are both in the order of the cases. Takes `items`.
 */
static bool distribute(const json_t *head, const json_t *rows, json_t *items,
                       void (*add)(json_t *, const char *, const json_t *))
{
    size_t first = 0, count = json_array_size(rows);
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        int64_t position = json_get_int(item, "position");
        while (first < count && json_get_int(json_array_get(rows, first), "position") < position)
            first++;
        for (size_t at = first; at < count && json_get_int(json_array_get(rows, at), "position") == position;
             at++) {
            const char *member = member_for(head, json_array_get(rows, at), json_get_text(item, "variant"));
            if (member)
                add(json_array_get(rows, at), member, item);
        }
    }
    json_decref(items);
    return items != NULL;
}

/* An unmeasured value is null with a reason, so a script can always look the main metric up. */
static void finish_row(json_t *row, const char *main_metric, json_t *unmeasured)
{
    json_object_del(row, "position");
    json_object_update_recursive(row, json_object_get(row, "more"));
    json_object_del(row, "more");
    json_object_set_new(row, "accepted", json_boolean(json_get_bool(row, "accepted")));
    json_t *metrics = json_ensure_object(row, "metrics");
    const char *name, *parity = json_get_text(row, "parity");
    json_t *metric, *why;
    json_t *usual = json_object_get(metrics, main_metric)
                        ? json_object_get(unmeasured, json_get_text(row, "variant"))
                        : NULL;
    json_object_foreach(usual, name, why) {
        if (!json_object_get(metrics, name))
            json_object_set_new(metrics, name, json_pack("{sn sn}", "baseline", "value"));
        metric = json_object_get(metrics, name);
        if (json_is_null(json_object_get(metric, "value")) && !json_object_get(metric, "why"))
            json_object_set(metric, "why", why);
    }
    if (!json_object_get(metrics, main_metric))
        json_object_set_new(metrics, main_metric, json_pack("{sn sn}", "baseline", "value"));
    json_object_foreach(metrics, name, metric) {
        if (!json_is_null(json_object_get(metric, "value")) || json_get_text(metric, "why"))
            continue;
        if (streq(parity, parity_names[PARITY_PASSED]) || streq(parity, parity_names[PARITY_UNCHECKED]))
            json_set_text(metric, "why", json_get_text_or(row, "detail", "timing did not finish"));
        else
            json_object_set_new(metric, "why", json_sprintf("not timed: parity is %s", parity));
    }
}

bool entries_advance(Store *store, int64_t job, int64_t count, CaseRange *range, GError **error)
{
    g_autoptr(json_t) rows = db_rows(store, error,
                                     "SELECT coalesce(max(position), ?2) AS last FROM (SELECT position FROM "
                                     "cases WHERE job = ?1 AND position > ?2 ORDER BY position LIMIT ?3)",
                                     "iii", job, range->last, count);
    if (!rows)
        return false;
    *range = (CaseRange){ range->last + 1, json_get_int(json_array_get(rows, 0), "last") };
    return true;
}

json_t *entries_load(Store *store, const json_t *head, CaseRange range, bool with_samples, GError **error)
{
    int64_t job = json_get_int(head, "job");
    g_autoptr(json_t) rows = db_rows(
        store, error,
        "SELECT c.position, c.name AS 'case', r.variant, parity, baseline_parity, detail, verdict, ratio, "
        "low, high, rounds, gate, notes AS 'notes:json', benchmark, axes AS 'axes:json', more AS 'more:json' "
        "FROM comparisons r CROSS JOIN cases c ON c.job = r.job AND c.position = r.case_position "
        "CROSS JOIN variants v ON v.job = r.job AND v.name = r.variant "
        "WHERE r.job = ? AND r.case_position BETWEEN ? AND ? ORDER BY r.case_position, v.position",
        "iii", job, range.first, range.last);
    if (!rows)
        return NULL;
    json_t *measurements =
        db_rows(store, error,
                "SELECT case_position AS position, variant, metric, unit, better, value, why "
                "FROM measurements m CROSS JOIN series s ON s.id = m.series "
                "WHERE job = ? AND case_position BETWEEN ? AND ? ORDER BY case_position, m.series",
                "iii", job, range.first, range.last);
    if (!distribute(head, rows, measurements, add_measurement))
        return NULL;
    if (with_samples) {
        json_t *rounds =
            db_rows(store, error,
                    "SELECT case_position AS position, variant, round, calls, samples AS 'samples:json' "
                    "FROM rounds WHERE job = ? AND case_position BETWEEN ? AND ? ORDER BY case_position, "
                    "variant, round",
                    "iii", job, range.first, range.last);
        if (!distribute(head, rows, rounds, add_round))
            return NULL;
    }
    const json_t *measure = json_object_get(json_object_get(head, "settings"), "measure");
    for (size_t i = 0; i < json_array_size(rows); i++)
        finish_row(json_array_get(rows, i), json_get_text(measure, "metric"),
                   json_object_get(head, "unmeasured"));
    return g_steal_pointer(&rows);
}
