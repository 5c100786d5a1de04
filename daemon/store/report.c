#include "daemon/store/report.h"

#include "daemon/store/db.h"
#include "daemon/store/jobs.h"
#include "daemon/store/summary.h"
#include "daemon/store/sweeps.h"
#include "schema/words.h"

static const char *variant_with_role(const json_t *variants, const char *role)
{
    for (size_t i = 0; i < json_array_size(variants); i++)
        if (streq(json_get_text(json_array_get(variants, i), "role"), role))
            return json_get_text(json_array_get(variants, i), "name");
    return NULL;
}

/* The name under which a variant's figures appear in a row, or NULL if they do not belong there. */
static const char *member_for(const json_t *report, const json_t *row, const char *variant)
{
    const json_t *variants = json_object_get(report, "variants");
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
static bool distribute(json_t *report, json_t *items, void (*add)(json_t *, const char *, const json_t *))
{
    const json_t *rows = json_object_get(report, "cases");
    size_t first = 0, count = json_array_size(rows);
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        int64_t position = json_get_int(item, "position");
        while (first < count && json_get_int(json_array_get(rows, first), "position") < position)
            first++;
        for (size_t at = first; at < count && json_get_int(json_array_get(rows, at), "position") == position;
             at++) {
            const char *member = member_for(report, json_array_get(rows, at), json_get_text(item, "variant"));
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

static bool load_cases(Store *store, int64_t job, json_t *report, bool with_samples, GError **error)
{
    json_t *rows = db_rows(
        store, error,
        "SELECT c.position, c.name AS 'case', r.variant, parity, baseline_parity, detail, verdict, ratio, "
        "low, high, rounds, gate, notes AS 'notes:json', benchmark, axes AS 'axes:json', more AS 'more:json' "
        "FROM comparisons r JOIN cases c ON c.job = r.job AND c.position = r.case_position "
        "JOIN variants v ON v.job = r.job AND v.name = r.variant "
        "WHERE r.job = ? ORDER BY c.position, v.position",
        "i", job);
    if (!rows)
        return false;
    json_object_set_new(report, "cases", rows);
    if (!distribute(report,
                    db_rows(store, error,
                            "SELECT case_position AS position, variant, metric, unit, better, value, why "
                            "FROM measurements m "
                            "JOIN series s ON s.id = m.series WHERE job = ? ORDER BY case_position, s.id",
                            "i", job),
                    add_measurement))
        return false;
    if (with_samples &&
        !distribute(
            report,
            db_rows(store, error,
                    "SELECT case_position AS position, variant, round, calls, samples AS 'samples:json' "
                    "FROM rounds WHERE job = ? ORDER BY case_position, variant, round",
                    "i", job),
            add_round))
        return false;
    const json_t *measure = json_object_get(json_object_get(report, "settings"), "measure");
    for (size_t i = 0; i < json_array_size(rows); i++)
        finish_row(json_array_get(rows, i), json_get_text(measure, "metric"),
                   json_object_get(report, "unmeasured"));
    json_object_del(report, "unmeasured");
    return true;
}

static bool load_variants(Store *store, int64_t job, json_t *report, GError **error)
{
    json_t *variants = db_rows(
        store, error,
        "SELECT v.name, role, ref, revision, dirty AS 'dirty:bool', snapshot, v.device, workload, method, "
        "check_result AS 'check:json', json_patch(j.environment, v.environment) AS 'environment:json' "
        "FROM variants v JOIN jobs j ON j.id = v.job WHERE job = ? ORDER BY position",
        "i", job);
    return variants && json_object_set_new(report, "variants", variants) == 0;
}

static bool load_members(Store *store, json_t *report, bool with_samples, GError **error)
{
    g_autoptr(json_t) members = sweeps_members(store, json_get_int(report, "job"), error);
    g_autoptr(json_t) cases = json_array();
    for (size_t i = 0; i < json_array_size(members); i++) {
        json_t *member =
            report_load(store, json_get_int(json_array_get(members, i), "id"), with_samples, error);
        if (json_array_append_new(json_ensure_array(report, "jobs"), member) < 0)
            return false;
        json_array_extend(cases, json_object_get(member, "cases"));
    }
    json_object_set_new(report, "summary", summary_count(cases));
    return members != NULL;
}

static bool load_rerun(Store *store, json_t *report, GError **error)
{
    g_autoptr(json_t) original = json_object();
    if (!json_get_int(report, "rerun_of") || !streq(json_get_text(report, "state"), "done"))
        return true;
    if (!load_variants(store, json_get_int(report, "rerun_of"), original, error))
        return false;
    g_autoptr(json_t) by_key = json_object();
    json_t *variant, *change, *changes = json_ensure_array(report, "changed_since");
    size_t position, index;
    json_array_foreach(json_object_get(report, "variants"), position, variant) {
        const json_t *before = json_array_get(json_object_get(original, "variants"), position);
        g_autoptr(json_t) own =
            summary_changes(json_object_get(before, "environment"), json_object_get(variant, "environment"));
        json_array_foreach(own, index, change) {
            g_autofree char *key = json_to_line(change);
            if (!json_object_get(by_key, key))
                json_array_append(changes, change);
            json_object_set(by_key, key, change);
        }
    }
    return true;
}

/* Whoever asks for a schedule's latest report should learn that a later night had nothing new to measure. */
static bool load_later_runs(Store *store, json_t *report, GError **error)
{
    if (!json_get_text(report, "schedule"))
        return true;
    g_autoptr(json_t) rows =
        db_rows(store, error,
                "SELECT outcome, detail, time AS 'time:time', (SELECT job FROM runs WHERE schedule = ?1 AND "
                "job IS NOT NULL ORDER BY id DESC LIMIT 1) AS job FROM runs WHERE schedule = ?1 ORDER BY id "
                "DESC LIMIT 1",
                "t", json_get_text(report, "schedule"));
    const json_t *run = json_array_get(rows, 0);
    if (streq(json_get_text(run, "outcome"), "skipped") &&
        json_get_int(run, "job") == json_get_int(report, "job"))
        json_append_printf(json_ensure_array(report, "notes"), "The latest run, at %s, was skipped: %s.",
                           json_get_text(run, "time"), json_get_text_or(run, "detail", ""));
    return rows != NULL;
}

json_t *report_load(Store *store, int64_t job, bool with_samples, GError **error)
{
    g_autoptr(json_t) report = jobs_status(store, job, error);
    g_autoptr(json_t) rows = report ? db_rows(store, error,
                                              "SELECT coalesce(reasons, '[]') AS 'reasons:json', seed, "
                                              "rerun_of, settings AS 'settings:json' "
                                              ", findings AS 'findings:json' FROM jobs WHERE id = ?",
                                              "i", job)
                                    : NULL;
    if (!rows)
        return NULL;
    json_object_update(report, json_array_get(rows, 0));
    json_object_update(report, json_object_get(json_array_get(rows, 0), "findings"));
    json_object_del(report, "findings");
    if (!load_variants(store, job, report, error) || !load_cases(store, job, report, with_samples, error))
        return NULL;
    json_object_set_new(report, "differences", summary_differences(json_object_get(report, "variants")));
    json_object_set_new(report, "summary", summary_count(json_object_get(report, "cases")));
    if (json_get_text(json_object_get(report, "settings"), "compare"))
        json_object_set_new(report, "best", summary_best(json_object_get(report, "cases")));
    bool loaded = json_get_int(report, "members") ? load_members(store, report, with_samples, error)
                                                  : load_rerun(store, report, error);
    return loaded && load_later_runs(store, report, error) ? g_steal_pointer(&report) : NULL;
}
