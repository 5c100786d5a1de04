#include "daemon/store/compare.h"

#include <inttypes.h>
#include <math.h>

#include "daemon/stats/gate.h"
#include "daemon/stats/robust.h"
#include "daemon/stats/unpaired.h"
#include "daemon/store/jobs.h"
#include "daemon/store/likeness.h"
#include "daemon/store/report.h"
#include "daemon/store/summary.h"
#include "schema/util/text.h"

/* One variant of one job. */
typedef struct {
    const json_t *report;
    json_t *variant;
    const char *metric;
    const char *member; /* under which the job's rows have its figures */
    json_t *rows;       /* by case */
} View;

typedef struct {
    const json_t *request;
    json_t *reports[2];
    json_t *variants, *rows, *notes, *differences;
    GArray *measured; /* Measured */
} Comparison;

typedef struct {
    json_t *row;
    Unpaired pair;
    bool inverted;
} Measured;

static void comparison_clear(Comparison *comparison)
{
    json_t *owned[] = { comparison->reports[0], comparison->reports[1], comparison->variants,
                        comparison->rows,       comparison->notes,      comparison->differences };
    for (size_t i = 0; i < G_N_ELEMENTS(owned); i++)
        json_decref(owned[i]);
    g_array_unref(comparison->measured);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Comparison, comparison_clear)

static void view_clear(View *view)
{
    json_decref(view->rows);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(View, view_clear)

/* The variants that have rows of their own, as a set. */
static json_t *gated_variants(const json_t *report)
{
    json_t *names = json_object(), *row;
    size_t index;
    json_array_foreach(json_object_get(report, "cases"), index, row)
        json_object_set_new(names, json_get_text(row, "variant"), json_true());
    return names;
}

static bool view_open(View *view, const Comparison *comparison, int side, const char *name, GError **error)
{
    const json_t *report = view->report = comparison->reports[side];
    g_autoptr(json_t) all = json_object();
    g_autoptr(json_t) gated = gated_variants(report);
    json_t *entry;
    size_t index;
    json_array_foreach(json_object_get(report, "variants"), index, entry)
        if (json_object_get(gated, json_get_text(entry, "name")) ||
            streq(json_get_text(entry, "role"), "baseline"))
            json_object_set(all, json_get_text(entry, "name"), entry);
    if (!(view->variant = json_object_get(all, name))) {
        g_autofree const char **names = json_keys(all);
        g_autofree char *message = text_unknown("variant", name, names);
        return fail(error, ERROR_INPUT, "job %" PRId64 ": %s", json_get_int(report, "job"), message);
    }
    bool own = json_object_get(gated, name) != NULL;
    view->member = own ? "value" : "baseline";
    view->metric = json_get_text_or(
        comparison->request, "metric",
        json_get_text(json_object_get(json_object_get(report, "settings"), "measure"), "metric"));
    view->rows = json_object();
    json_array_foreach(json_object_get(report, "cases"), index, entry)
        if (!own || streq(json_get_text(entry, "variant"), name))
            json_object_set(view->rows, json_get_text(entry, "case"), entry);
    return true;
}

static Parity parity_of(const View *view, const json_t *row)
{
    int parity = text_index(json_get_text(row, streq(view->member, "value") ? "parity" : "baseline_parity"),
                            parity_names);
    return parity < 0 ? PARITY_MISSING : (Parity)parity;
}

static bool is_sound(Parity parity)
{
    return parity == PARITY_PASSED || parity == PARITY_UNCHECKED;
}

static json_t *figure_of(const json_t *row, const char *metric)
{
    return json_object_get(json_object_get(row, "metrics"), metric);
}

/* The spread from process to process if there were several, or else what the tool says of its own samples. */
static double noise_of(const View *view, const json_t *row)
{
    enum { ENOUGH_ROUNDS = 4 };
    const json_t *rounds = json_object_get(json_object_get(row, "samples"), view->member);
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
    return count >= ENOUGH_ROUNDS ? robust_spread(logs, count)
                                  : json_get_number(figure_of(row, "time_noise"), view->member);
}

static json_t *join_metrics(const View views[2], const json_t *const rows[2])
{
    json_t *metrics = json_pack("{s{sn sn}}", views[1].metric, "baseline", "value"), *figure;
    const char *name;
    for (int side = 0; side < 2; side++) {
        json_object_foreach(json_object_get(rows[side], "metrics"), name, figure) {
            const char *joined = streq(name, views[side].metric) ? views[1].metric : name;
            json_t *both = json_ensure_object(metrics, joined),
                   *value = json_object_get(figure, views[side].member);
            json_object_update_missing_new(both, json_pack("{sn sn sO* sO*}", "baseline", "value", "unit",
                                                           json_object_get(figure, "unit"), "better",
                                                           json_object_get(figure, "better")));
            if (json_is_number(value))
                json_object_set(both, side ? "value" : "baseline", value);
            else if (json_get_text(figure, "why"))
                json_object_set(both, "why", json_object_get(figure, "why"));
        }
    }
    return metrics;
}

static void add_row(Comparison *comparison, const View views[2], const char *name, const char *variant)
{
    const json_t *const rows[2] = { json_object_get(views[0].rows, name),
                                    json_object_get(views[1].rows, name) };
    const Parity parities[2] = { parity_of(&views[0], rows[0]), parity_of(&views[1], rows[1]) };
    const json_t *either = rows[1] ? rows[1] : rows[0];
    int blamed = is_sound(parities[1]) ? 0 : 1;
    bool absent = parities[0] == PARITY_MISSING || parities[0] == PARITY_SKIPPED;
    Parity parity = blamed ? parities[1] : absent ? parities[0] : PARITY_UNCHECKED;
    json_t *row = json_pack("{ss ss ss ss sn sn sn sn sn si s[] sO sO so}", "case", name, "variant", variant,
                            "parity", parity_names[parity], "baseline_parity", parity_names[parities[0]],
                            "detail", "verdict", "ratio", "low", "high", "rounds", 0, "notes", "benchmark",
                            json_object_get(either, "benchmark"), "axes", json_object_get(either, "axes"),
                            "metrics", join_metrics(views, rows));
    json_array_append_new(comparison->rows, row);
    json_set_int(row, "own", blamed ? parities[1] : PARITY_UNCHECKED);
    const json_t *figure = figure_of(row, views[1].metric);
    double before = json_get_number(figure, "baseline"), after = json_get_number(figure, "value");
    if (!is_sound(parities[blamed])) {
        json_object_set_new(row, "detail",
                            json_sprintf("%s in job %" PRId64 "%s%s", parity_names[parities[blamed]],
                                         json_get_int(views[blamed].report, "job"),
                                         json_get_text(rows[blamed], "detail") ? ": " : "",
                                         json_get_text_or(rows[blamed], "detail", "")));
    } else if (!(before > 0 && after > 0)) {
        json_set_text(row, "detail",
                      json_get_text_or(figure, "why", "it has no ratio: a value is absent, or zero"));
        /* What its own job could not judge, this cannot either. judge() removes the mark. */
        if (streq(json_get_text(rows[1], "gate"), gate_names[GATE_INCOMPLETE]))
            json_object_set_new(row, "unjudged", json_true());
    } else {
        const char *better = json_get_text_or(comparison->request, "better", json_get_text(figure, "better"));
        bool inverted = streq(better, "higher");
        if (!better && !*json_get_text_or(figure, "unit", metric_unit(views[1].metric)))
            json_append_once(comparison->notes, "Nothing says which way the metric improves, so lower counts "
                                                "as better: --better says otherwise.");
        Measured measured = { row,
                              { (log(after) - log(before)) * (inverted ? -1 : 1),
                                { noise_of(&views[0], rows[0]), noise_of(&views[1], rows[1]) } },
                              inverted };
        g_array_append_val(comparison->measured, measured);
    }
}

static bool fails_check(const json_t *variant)
{
    return streq(json_get_text(json_object_get(variant, "check"), "status"), "failed");
}

static json_t *describe_view(const View *view, const char *role, bool qualified)
{
    json_t *variant = json_copy(view->variant);
    json_object_set(variant, "job", json_object_get(view->report, "job"));
    json_object_set_new(variant, "name",
                        json_sprintf("job %" PRId64 "%s%s", json_get_int(view->report, "job"),
                                     qualified ? " " : "",
                                     qualified ? json_get_text(view->variant, "name") : ""));
    json_set_text(variant, "role", role);
    if (!streq(role, "candidate") || !fails_check(variant))
        json_object_set_new(variant, "check", json_null());
    return variant;
}

static bool is_main_time(const char *metric)
{
    return streq(metric, "time_ns") || streq(metric, "completed_ns");
}

static bool add_pair(Comparison *comparison, const char *first, const char *second, bool qualified,
                     GError **error)
{
    g_auto(View) baseline = { 0 };
    g_auto(View) candidate = { 0 };
    if (!view_open(&baseline, comparison, 0, first, error) ||
        !view_open(&candidate, comparison, 1, second, error))
        return false;
    if (!streq(baseline.metric, candidate.metric) &&
        !(is_main_time(baseline.metric) && is_main_time(candidate.metric)))
        return fail(
            error, ERROR_INPUT,
            "one job is about %s and the other about %s: choose a metric that both have, with --metric",
            baseline.metric, candidate.metric);
    g_autoptr(json_t) pair = json_pack("[oo]", describe_view(&baseline, "baseline", qualified),
                                       describe_view(&candidate, "candidate", qualified));
    if (!likeness_check(pair, json_object_get(comparison->request, "across"), comparison->notes, error))
        return false;
    json_array_extend(comparison->variants, pair);
    g_autoptr(json_t) differences = summary_differences(pair);
    json_array_extend(comparison->differences, differences);

    g_autoptr(json_t) names = json_copy(baseline.rows);
    json_object_update(names, candidate.rows);
    const char *name;
    json_t *unused;
    json_object_foreach(names, name, unused)
        add_row(comparison, (const View[]){ baseline, candidate }, name,
                json_get_text(json_array_get(pair, 1), "name"));
    return true;
}

static bool add_pairs(Comparison *comparison, GError **error)
{
    const json_t *chosen = json_object_get(comparison->request, "variants");
    const char *first = json_text_at(chosen, 0), *second = json_text_at(chosen, 1);
    if (first)
        return add_pair(comparison, first, second ? second : first, true, error);
    g_autoptr(json_t) before = gated_variants(comparison->reports[0]);
    g_autoptr(json_t) after = gated_variants(comparison->reports[1]);
    if (json_object_size(before) == 1 && json_object_size(after) == 1)
        return add_pair(comparison, json_object_iter_key(json_object_iter(before)),
                        json_object_iter_key(json_object_iter(after)), false, error);
    g_autofree const char **names = json_keys(before);
    for (const char **name = names; *name; name++)
        if (json_object_get(after, *name) && !add_pair(comparison, *name, *name, true, error))
            return false;
    return json_array_size(comparison->variants) ||
           fail(error, ERROR_INPUT,
                "the jobs have no variant in common: name each one's, with --variant twice");
}

static void estimate_rows(const Comparison *comparison, const Spec *spec)
{
    const GArray *all = comparison->measured;
    const VerdictRule rule = { spec->measure.threshold, spec->gate.max_regression, .comparisons = all->len };
    g_autofree Unpaired *pairs = g_new(Unpaired, all->len);
    for (guint i = 0; i < all->len; i++)
        pairs[i] = g_array_index(all, Measured, i).pair;
    Wander wander = unpaired_wander(pairs, all->len);
    for (guint i = 0; i < all->len; i++) {
        const Measured *one = &g_array_index(all, Measured, i);
        Estimate estimate = unpaired_estimate(&rule, &one->pair, wander);
        json_object_update_new(one->row, verdict_describe(&estimate, one->inverted));
        json_set_text(one->row, "gate", gate_names[estimate.gate]);
    }
}

static Gate judge(const Comparison *comparison, const Spec *spec, json_t *reasons)
{
    GateTally tally = { 0 };
    json_t *row, *variant;
    size_t index;
    g_autoptr(GPtrArray) accept = g_ptr_array_new();
    json_array_foreach(json_object_get(comparison->request, "accept"), index, row)
        if (json_is_string(row))
            g_ptr_array_add(accept, (void *)json_string_value(row));
    json_array_foreach(comparison->variants, index, variant)
        if (fails_check(variant))
            gate_add_check(&tally, false);
    json_array_foreach(comparison->rows, index, row) {
        /* The metric that is compared comes first. */
        const json_t *figure = json_object_iter_value(json_object_iter(json_object_get(row, "metrics")));
        bool ran =
            streq(json_get_text(row, "parity"), "unchecked") || streq(json_get_text(row, "parity"), "passed");
        bool accepted = gate_accepts(accept, json_get_text(row, "case"), json_get_text(row, "benchmark"));
        const GateRow facts = {
            .accepted = accepted,
            .lacks_figure = ran && !json_is_number(json_object_get(figure, "value")),
            .baseline_lacks_figure =
                !json_is_number(json_object_get(figure, "baseline")) && !json_get_bool(row, "unjudged"),
            .parity = (Parity)json_get_int(row, "own"),
            .baseline_parity = (Parity)text_index(json_get_text(row, "baseline_parity"), parity_names),
            .reference_parity = PARITY_UNCHECKED,
            .timed = json_get_text(row, "verdict") != NULL,
            .speed = (Gate)text_index(json_get_text_or(row, "gate", "pass"), gate_names)
        };
        json_object_del(row, "unjudged");
        json_object_del(row, "own");
        json_object_set_new(row, "accepted", json_boolean(accepted));
        json_set_text(row, "gate", gate_names[gate_of_row(spec, &facts)]);
        gate_add_row(&tally, spec, &facts);
    }
    return gate_decide(&tally, spec, reasons);
}

static bool load_job(Store *store, const json_t *reference, json_t **report, GError **error)
{
    int64_t job = jobs_resolve(store, reference, error);
    if (!job || !(*report = report_load(store, job, true, error)))
        return false;
    if (!streq(json_get_text(*report, "state"), "done"))
        return fail(error, ERROR_INPUT, "job %" PRId64 " is %s: only jobs that are done can be compared", job,
                    json_get_text(*report, "state"));
    return json_array_size(json_object_get(*report, "cases")) ||
           fail(error, ERROR_INPUT, "job %" PRId64 " has no cases", job);
}

static double number_or(const json_t *request, const char *key, double fallback)
{
    return json_is_number(json_object_get(request, key)) ? json_get_number(request, key) : fallback;
}

json_t *compare_jobs(Store *store, const json_t *request, GError **error)
{
    g_auto(Comparison) comparison = {
        .request = request,
        .variants = json_array(),
        .rows = json_array(),
        .notes =
            json_pack("[s]", "These runs were not paired, so the intervals allow for the machine's drift. "
                             "To settle a case, measure both revisions in one job."),
        .differences = json_array(),
        .measured = g_array_new(false, false, sizeof(Measured)),
    };
    if (!load_job(store, json_object_get(request, "baseline"), &comparison.reports[0], error) ||
        !load_job(store, json_object_get(request, "job"), &comparison.reports[1], error) ||
        !add_pairs(&comparison, error))
        return NULL;

    const json_t *second = comparison.reports[1];
    const Spec spec = { .measure.threshold = number_or(request, "threshold", 0.02),
                        .gate.max_regression = number_or(request, "max_regression", 1.10),
                        .gate.unsure_passes = streq(json_get_text(request, "unsure"), "pass"),
                        .gate.lost_passes = streq(json_get_text(request, "lost"), "pass") };
    const char *metric = json_get_text_or(
        request, "metric",
        json_get_text(json_object_get(json_object_get(second, "settings"), "measure"), "metric"));
    json_t *reasons = json_array();
    estimate_rows(&comparison, &spec);
    Gate gate = judge(&comparison, &spec, reasons);
    return json_pack("{sO sO sO ss ss so sb s{s{ss sf} s{sf}} sO sO sO sO so}", "job",
                     json_object_get(second, "job"), "baseline_job",
                     json_object_get(comparison.reports[0], "job"), "name", json_object_get(second, "name"),
                     "state", "done", "gate", gate_names[gate], "reasons", reasons, "paired", false,
                     "settings", "measure", "metric", metric, "threshold", spec.measure.threshold, "gate",
                     "max_regression", spec.gate.max_regression, "variants", comparison.variants, "cases",
                     comparison.rows, "notes", comparison.notes, "differences", comparison.differences,
                     "summary", summary_count(comparison.rows));
}
