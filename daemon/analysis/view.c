#include "daemon/analysis/view.h"

#include <inttypes.h>
#include <math.h>

#include "daemon/store/db.h"
#include "daemon/store/entries.h"
#include "schema/util/robust.h"
#include "schema/util/text.h"

json_t *view_gated_variants(Store *store, const json_t *head, GError **error)
{
    g_autoptr(json_t) rows = db_rows(store, error,
                                     "SELECT name FROM variants WHERE job = ?1 AND name IN (SELECT variant "
                                     "FROM comparisons WHERE job = ?1) ORDER BY position",
                                     "i", json_get_int(head, "job"));
    json_t *names = rows ? json_object() : NULL;
    for (size_t i = 0; i < json_array_size(rows); i++)
        json_object_set_new(names, json_get_text(json_array_get(rows, i), "name"), json_true());
    return names;
}

bool view_init(View *view, Store *store, const json_t *head, const char *name, const char *metric,
               GError **error)
{
    g_autoptr(json_t) all = json_object();
    g_autoptr(json_t) gated = view_gated_variants(store, head, error);
    if (!gated)
        return false;
    json_t *variant;
    size_t index;
    json_array_foreach(json_object_get(head, "variants"), index, variant)
        if (json_object_get(gated, json_get_text(variant, "name")) ||
            streq(json_get_text(variant, "role"), "baseline"))
            json_object_set(all, json_get_text(variant, "name"), variant);
    if (!json_object_get(all, name)) {
        g_autofree const char **names = json_keys(all);
        g_autofree char *message = text_unknown("variant", name, names);
        return fail(error, ERROR_INPUT, "job %" PRId64 ": %s", json_get_int(head, "job"), message);
    }
    const json_t *measure = json_object_get(json_object_get(head, "settings"), "measure");
    *view = (View){ .store = store,
                    .head = head,
                    .variant = json_object_get(all, name),
                    .metric = metric ? metric : json_get_text(measure, "metric"),
                    .member = json_object_get(gated, name) ? "value" : "baseline" };
    return true;
}

/* A baseline's figures are in every variant's entry. */
static const char *entry_variant(const View *view)
{
    return streq(view->member, "value") ? json_get_text(view->variant, "name") : NULL;
}

bool view_list(const View *view, CaseVisitor *visit, void *data, GError **error)
{
    enum { CASES_PER_PAGE = 1000 };
    int64_t job = json_get_int(view->head, "job");
    for (CaseRange range = CASE_RANGE_START;
         entries_advance(view->store, job, CASES_PER_PAGE, &range, error);) {
        if (range.last < range.first)
            return true;
        g_autoptr(json_t) rows = db_rows(
            view->store, error,
            "SELECT name, position FROM cases c WHERE job = ?1 AND position BETWEEN ?2 AND ?3 AND EXISTS "
            "(SELECT 1 FROM comparisons WHERE job = ?1 AND case_position = c.position AND variant = "
            "coalesce(?4, variant)) "
            "ORDER BY position",
            "iiit", job, range.first, range.last, entry_variant(view));
        if (!rows)
            return false;
        for (size_t i = 0; i < json_array_size(rows); i++)
            visit(data, json_get_text(json_array_get(rows, i), "name"),
                  json_get_int(json_array_get(rows, i), "position"));
    }
    return false;
}

json_t *view_load_entry(const View *view, int64_t position, bool with_samples, GError **error)
{
    g_autoptr(json_t) entries =
        entries_load(view->store, view->head, (CaseRange){ position, position }, with_samples, error);
    if (!entries)
        return NULL;
    json_t *entry;
    size_t index;
    json_array_foreach(entries, index, entry)
        if (!entry_variant(view) || streq(json_get_text(entry, "variant"), entry_variant(view)))
            return json_incref(entry);
    return fail_null(error, ERROR_FAILED, "job %" PRId64 " has a case of a variant that it lacks",
                     json_get_int(view->head, "job"));
}

Parity view_parity(const View *view, const json_t *entry)
{
    int parity =
        text_index(json_get_text(entry, entry_variant(view) ? "parity" : "baseline_parity"), parity_names);
    return parity < 0 ? PARITY_MISSING : (Parity)parity;
}

double view_noise(const View *view, const json_t *entry)
{
    enum { ENOUGH_ROUNDS = 4 };
    const json_t *rounds = json_object_get(json_object_get(entry, "samples"), view->member);
    g_autofree double *logs = g_new(double, json_array_size(rounds));
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(rounds); i++) {
        const json_t *samples = json_object_get(json_array_get(rounds, i), view->metric);
        g_autofree double *values = g_new(double, json_array_size(samples));
        for (size_t at = 0; at < json_array_size(samples); at++)
            values[at] = json_number_value(json_array_get(samples, at));
        logs[count] = log(robust_median(values, json_array_size(samples)));
        count += isfinite(logs[count]) != 0;
    }
    if (count >= ENOUGH_ROUNDS)
        return robust_spread(logs, count);
    return json_get_number(json_object_get(json_object_get(entry, "metrics"), "time_noise"), view->member);
}
