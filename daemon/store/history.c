#include "daemon/store/history.h"

#include <math.h>

#include "daemon/analysis/summary.h"
#include "daemon/stats/steps.h"
#include "daemon/store/db.h"
#include "schema/util/text.h"
#include "schema/words.h"

enum { SERIES_PER_PAGE = 500, POINTS_PER_PAGE = 20000 };

static bool selects(const json_t *request, const json_t *series, const char *key)
{
    const char *glob = json_get_text(request, key), *text = json_get_text(series, key);
    if (!glob)
        return !streq(key, "name") || !g_str_has_prefix(text, BISECT_PREFIX);
    return streq(key, "metric") ? text_matches(glob, text) : name_is_selected(glob, text);
}

static bool is_wanted(const json_t *request, const json_t *series)
{
    const char *metric = json_get_text(series, "metric");
    return selects(request, series, "name") && selects(request, series, "case") &&
           selects(request, series, "variant") && selects(request, series, "device") &&
           (json_get_text(request, "metric") ? selects(request, series, "metric")
                                             : streq(metric, "completed_ns") || streq(metric, "time_ns"));
}

static json_t *environment_changes(Store *store, const json_t *series, const json_t *before,
                                   const json_t *after, GError **error)
{
    g_autoptr(json_t) rows = db_rows(
        store, error,
        "SELECT environment AS 'environment:json' FROM environments WHERE variant = ?1 AND "
        "job IN (?2, ?3) ORDER BY job = ?3",
        "tii", json_get_text(series, "variant"), json_get_int(before, "job"), json_get_int(after, "job"));
    if (!rows || json_array_size(rows) < 2)
        return rows ? json_array() : NULL;
    return summary_changes(json_object_get(json_array_get(rows, 0), "environment"),
                           json_object_get(json_array_get(rows, 1), "environment"));
}

static bool add_steps(Store *store, json_t *series, const json_t *points, GError **error)
{
    size_t count = json_array_size(points);
    g_autofree double *values = g_new(double, count);
    for (size_t i = 0; i < count; i++)
        values[i] = json_get_number(json_array_get(points, i), "value");
    g_autoptr(GArray) steps = steps_find(values, count);
    json_t *found = json_ensure_array(series, "steps");
    for (guint i = 0; i < steps->len; i++) {
        const Step *step = &g_array_index(steps, Step, i);
        const json_t *before = json_array_get(points, step->index - 1),
                     *after = json_array_get(points, step->index);
        json_t *changes = environment_changes(store, series, before, after, error);
        if (!changes)
            return false;
        json_array_append_new(found,
                              json_pack("{sI sO sO so sf sf sO sO so}", "index", (json_int_t)step->index,
                                        "revision", json_object_get(after, "revision"), "previous",
                                        json_object_get(before, "revision"), "ratio",
                                        json_finite(step->after / step->before), "before", step->before,
                                        "after", step->after, "job", json_object_get(after, "job"), "time",
                                        json_object_get(after, "time"), "environment", changes));
    }
    return true;
}

/* A working tree is no point of history, and an `@last` variant only repeats the one beside it. */
static json_t *load_points(Store *store, const json_t *request, const json_t *series, GError **error)
{
    return db_rows(
        store, error,
        "SELECT m.job, v.revision, j.measured_at AS 'time:time', m.value FROM measurements m "
        "CROSS JOIN jobs j ON j.id = m.job CROSS JOIN variants v ON v.job = m.job AND v.name = ?2 "
        "WHERE m.series = ?1 AND m.value IS NOT NULL AND NOT v.dirty AND (?3 OR v.ref IS NOT '@last') "
        "ORDER BY m.ordinal, m.job",
        "iti", json_get_int(series, "series"), json_get_text(series, "variant"),
        (int64_t)(json_get_text(request, "variant") != NULL));
}

json_t *history_page(Store *store, const json_t *request, GError **error)
{
    g_autoptr(json_t) candidates =
        db_rows(store, error,
                "SELECT id AS series, name, case_name AS 'case', variant, metric, device, unit, better, "
                "workload, method FROM series WHERE id > ? ORDER BY id LIMIT ?",
                "ii", json_get_int(request, "after"), (int64_t)SERIES_PER_PAGE);
    g_autoptr(json_t) page = json_pack("{s[] sn}", "series", "after");
    size_t read = 0;
    for (size_t i = 0; i < json_array_size(candidates) && read < POINTS_PER_PAGE; i++) {
        json_t *series = json_array_get(candidates, i);
        json_object_set(page, "after", json_object_get(series, "series"));
        if (!is_wanted(request, series))
            continue;
        g_autoptr(json_t) points = load_points(store, request, series, error);
        if (!points || !add_steps(store, series, points, error))
            return NULL;
        read += json_array_size(points);
        if (json_get_bool(request, "points"))
            json_object_set(series, "points", points);
        if (json_array_size(points))
            json_array_append(json_object_get(page, "series"), series);
    }
    return candidates ? g_steal_pointer(&page) : NULL;
}
