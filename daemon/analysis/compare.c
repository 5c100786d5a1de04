/* The intervals and the gate depend on all the cases, and their entries are too large to keep. So the cases
 * are read twice: first for the few numbers that judge them, and again as they are written. */
#include "daemon/analysis/compare.h"

#include <inttypes.h>
#include <math.h>

#include "daemon/analysis/comparable.h"
#include "daemon/analysis/report.h"
#include "daemon/analysis/summary.h"
#include "daemon/analysis/view.h"
#include "daemon/stats/gate.h"
#include "daemon/stats/unpaired.h"
#include "daemon/store/jobs.h"

enum { ABSENT = -1 };

/* A variant of the first job, and one of the second. */
typedef struct {
    View views[2];
    const char *name; /* of the second, in the comparison */
} Pair;

/* A case of a pair. */
typedef struct {
    const Pair *pair;
    int64_t positions[2]; /* in each job, or ABSENT */
    GateRow facts;
    Unpaired change; /* if it was timed */
    bool inverted, lacks_direction;
} Match;

typedef struct {
    Store *store;
    const json_t *request;
    Spec spec;
    GPtrArray *accept;
    json_t *heads[2];
    json_t *variants, *notes, *differences;
    GPtrArray *pairs;
    GArray *matches;
    VerdictRule rule;
    Wander wander;
    json_t *head;  /* of the comparison, until it is written */
    guint written; /* of the matches */
    Summary *summary;
} Comparison;

static void comparison_free(void *state)
{
    Comparison *comparison = state;
    json_t *owned[] = { comparison->heads[0], comparison->heads[1],    comparison->variants,
                        comparison->notes,    comparison->differences, comparison->head };
    for (size_t i = 0; i < G_N_ELEMENTS(owned); i++)
        json_decref(owned[i]);
    g_ptr_array_unref(comparison->accept);
    g_ptr_array_unref(comparison->pairs);
    g_array_unref(comparison->matches);
    summary_free(comparison->summary);
    g_free(comparison);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)

static bool is_sound(Parity parity)
{
    return parity == PARITY_PASSED || parity == PARITY_UNCHECKED;
}

static json_t *figure_of(const json_t *row, const char *metric)
{
    return json_object_get(json_object_get(row, "metrics"), metric);
}

static json_t *join_metrics(const View views[2], json_t *const rows[2])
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

static json_t *join_entries(const Pair *pair, json_t *const rows[2])
{
    const View *views = pair->views;
    const Parity parities[2] = { view_parity(&views[0], rows[0]), view_parity(&views[1], rows[1]) };
    const json_t *either = rows[1] ? rows[1] : rows[0];
    int blamed = is_sound(parities[1]) ? 0 : 1;
    bool absent = parity_is_absent(parities[0]);
    Parity parity = blamed ? parities[1] : absent ? parities[0] : PARITY_UNCHECKED;
    json_t *row =
        json_pack("{sO ss ss ss sn sn sn sn sn si s[] sO sO so}", "case", json_object_get(either, "case"),
                  "variant", pair->name, "parity", parity_names[parity], "baseline_parity",
                  parity_names[parities[0]], "detail", "verdict", "ratio", "low", "high", "rounds", 0,
                  "notes", "benchmark", json_object_get(either, "benchmark"), "axes",
                  json_object_get(either, "axes"), "metrics", join_metrics(views, rows));
    const json_t *figure = figure_of(row, views[1].metric);
    if (!is_sound(parities[blamed]))
        json_object_set_new(row, "detail",
                            json_sprintf("%s in job %" PRId64 "%s%s", parity_names[parities[blamed]],
                                         json_get_int(views[blamed].head, "job"),
                                         json_get_text(rows[blamed], "detail") ? ": " : "",
                                         json_get_text_or(rows[blamed], "detail", "")));
    else if (!(json_get_number(figure, "baseline") > 0 && json_get_number(figure, "value") > 0))
        json_set_text(row, "detail",
                      json_get_text_or(figure, "why", "it has no ratio: a value is absent, or zero"));
    return row;
}

/* Returns the match's entry, not yet judged, and sets the two others to each job's own. */
static json_t *load_match(const Match *match, bool with_samples, json_t **before, json_t **after,
                          GError **error)
{
    json_t **rows[] = { before, after };
    for (int side = 0; side < 2; side++) {
        if (match->positions[side] == ABSENT)
            continue;
        *rows[side] = view_load_entry(&match->pair->views[side], match->positions[side], with_samples, error);
        if (!*rows[side])
            return NULL;
    }
    return join_entries(match->pair, (json_t *const[]){ *before, *after });
}

static bool weigh_match(const Comparison *comparison, Match *match, GError **error)
{
    const View *views = match->pair->views;
    g_autoptr(json_t) first = NULL;
    g_autoptr(json_t) second = NULL;
    g_autoptr(json_t) row = load_match(match, true, &first, &second, error);
    if (!row)
        return false;
    const json_t *figure = figure_of(row, views[1].metric);
    double before = json_get_number(figure, "baseline"), after = json_get_number(figure, "value");
    Parity baseline_parity = view_parity(&views[0], first), parity = view_parity(&views[1], second);
    bool both_ran = is_sound(baseline_parity) && is_sound(parity);
    /* What its own job could not judge, this cannot either. */
    bool unjudged = streq(json_get_text(second, "gate"), gate_names[GATE_INCOMPLETE]);
    match->facts = (GateRow){
        .parity = is_sound(parity) ? PARITY_UNCHECKED : parity,
        .baseline_parity = baseline_parity,
        .accepted =
            gate_accepts(comparison->accept, json_get_text(row, "case"), json_get_text(row, "benchmark")),
        .timed = both_ran && before > 0 && after > 0,
        .lacks_figure = both_ran && isnan(after),
        .baseline_lacks_figure = isnan(before) && !unjudged,
    };
    if (!match->facts.timed)
        return true;
    const char *better = json_get_text_or(comparison->request, "better", json_get_text(figure, "better"));
    match->lacks_direction = !better && !*json_get_text_or(figure, "unit", metric_unit(views[1].metric));
    if (match->lacks_direction)
        json_append_once(
            comparison->notes,
            "Nothing says which way the metric improves, so only a rise can be judged: pass --better.");
    match->inverted = streq(better, "higher");
    match->change = (Unpaired){ (log(after) - log(before)) * (match->inverted ? -1 : 1),
                                { view_noise(&views[0], first), view_noise(&views[1], second) } };
    return true;
}

typedef struct {
    GArray *matches;
    const Pair *pair;
    GHashTable *known; /* by case: its place in `matches` */
    int side;
} Matching;

static void match_case(void *data, const char *name, int64_t position)
{
    Matching *matching = data;
    void *place = GUINT_TO_POINTER(matching->matches->len);
    if (!g_hash_table_contains(matching->known, name)) {
        Match match = { .pair = matching->pair, .positions = { ABSENT, ABSENT } };
        g_hash_table_insert(matching->known, g_strdup(name), place);
        g_array_append_val(matching->matches, match);
    }
    place = g_hash_table_lookup(matching->known, name);
    g_array_index(matching->matches, Match, GPOINTER_TO_UINT(place)).positions[matching->side] = position;
}

static bool match_cases(GArray *matches, const Pair *pair, GError **error)
{
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return view_list(&pair->views[0], match_case, &(Matching){ matches, pair, known, 0 }, error) &&
           view_list(&pair->views[1], match_case, &(Matching){ matches, pair, known, 1 }, error);
}

static bool fails_check(const json_t *variant)
{
    return streq(json_get_text(json_object_get(variant, "check"), "status"), "failed");
}

static json_t *describe_view(const View *view, const char *role, bool qualified)
{
    json_t *variant = json_copy((json_t *)view->variant);
    json_object_set(variant, "job", json_object_get(view->head, "job"));
    json_object_set_new(variant, "name",
                        json_sprintf("job %" PRId64 "%s%s", json_get_int(view->head, "job"),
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
    const char *metric = json_get_text(comparison->request, "metric");
    Pair *pair = g_new0(Pair, 1);
    g_ptr_array_add(comparison->pairs, pair);
    View *baseline = &pair->views[0], *candidate = &pair->views[1];
    if (!view_init(baseline, comparison->store, comparison->heads[0], first, metric, error) ||
        !view_init(candidate, comparison->store, comparison->heads[1], second, metric, error))
        return false;
    if (!streq(baseline->metric, candidate->metric) &&
        !(is_main_time(baseline->metric) && is_main_time(candidate->metric)))
        return fail(
            error, ERROR_INPUT,
            "one job is about %s and the other about %s: choose a metric that both have, with --metric",
            baseline->metric, candidate->metric);
    g_autoptr(json_t) variants = json_pack("[oo]", describe_view(baseline, "baseline", qualified),
                                           describe_view(candidate, "candidate", qualified));
    if (!comparable_check(variants, json_object_get(comparison->request, "across"), comparison->notes, error))
        return false;
    json_array_extend(comparison->variants, variants);
    g_autoptr(json_t) differences = summary_differences(variants);
    json_array_extend(comparison->differences, differences);
    pair->name = json_get_text(json_array_get(variants, 1), "name");
    return match_cases(comparison->matches, pair, error);
}

static bool add_pairs(Comparison *comparison, GError **error)
{
    const json_t *chosen = json_object_get(comparison->request, "variants");
    const char *first = json_text_at(chosen, 0), *second = json_text_at(chosen, 1);
    if (first)
        return add_pair(comparison, first, second ? second : first, true, error);
    g_autoptr(json_t) before = view_gated_variants(comparison->store, comparison->heads[0], error);
    g_autoptr(json_t) after =
        before ? view_gated_variants(comparison->store, comparison->heads[1], error) : NULL;
    if (!after)
        return false;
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

static bool estimate_matches(Comparison *comparison, GError **error)
{
    GArray *matches = comparison->matches;
    g_autofree Unpaired *changes = g_new(Unpaired, matches->len);
    size_t count = 0;
    for (guint i = 0; i < matches->len; i++) {
        Match *match = &g_array_index(matches, Match, i);
        if (!weigh_match(comparison, match, error))
            return false;
        if (match->facts.timed)
            changes[count++] = match->change;
    }
    const Spec *spec = &comparison->spec;
    comparison->rule =
        (VerdictRule){ spec->measure.threshold, spec->gate.max_regression, .comparisons = count };
    comparison->wander = unpaired_wander(changes, count);
    return true;
}

static Gate judge(const Comparison *comparison, json_t *reasons)
{
    GateTally tally = { 0 };
    EACH(const Pair, pair, comparison->pairs)
        if (fails_check(pair->views[1].variant))
            gate_add_check(&tally, false, fails_check(pair->views[0].variant));
    for (guint i = 0; i < comparison->matches->len; i++) {
        Match *match = &g_array_index(comparison->matches, Match, i);
        if (match->facts.timed) {
            Estimate estimate = unpaired_estimate(&comparison->rule, &match->change, comparison->wander);
            match->facts.speed = estimate.gate;
            match->facts.undirected =
                match->lacks_direction && gate_is_undirected(&comparison->spec, &estimate);
        }
        gate_add_row(&tally, &comparison->spec, &match->facts);
    }
    return gate_decide(&tally, &comparison->spec, reasons);
}

static json_t *describe_head(const Comparison *comparison)
{
    const json_t *second = comparison->heads[1];
    const Spec *spec = &comparison->spec;
    const Pair *pair = comparison->pairs->pdata[0];
    json_t *reasons = json_array();
    Gate gate = judge(comparison, reasons);
    return json_pack(
        "{sO sO sO ss ss so sb s{s{ss sf} s{sf sO*}} sO sO sO}", "job", json_object_get(second, "job"),
        "baseline_job", json_object_get(comparison->heads[0], "job"), "name", json_object_get(second, "name"),
        "state", "done", "gate", gate_names[gate], "reasons", reasons, "paired", false, "settings", "measure",
        "metric", pair->views[1].metric, "threshold", spec->measure.threshold, "gate", "max_regression",
        spec->gate.max_regression, "accept", json_object_get(comparison->request, "accept"), "variants",
        comparison->variants, "notes", comparison->notes, "differences", comparison->differences);
}

static json_t *load_job(Store *store, const json_t *reference, GError **error)
{
    int64_t job = jobs_resolve(store, reference, error);
    g_autoptr(json_t) head = job ? report_load_head(store, job, error) : NULL;
    g_autoptr(json_t) gated = head ? view_gated_variants(store, head, error) : NULL;
    if (!gated)
        return NULL;
    if (!streq(json_get_text(head, "state"), "done"))
        return fail_null(error, ERROR_INPUT, "job %" PRId64 " is %s: only jobs that are done can be compared",
                         job, json_get_text(head, "state"));
    if (json_object_size(gated) == 0)
        return fail_null(error, ERROR_INPUT, "job %" PRId64 " has no cases", job);
    return g_steal_pointer(&head);
}

static double number_or(const json_t *request, const char *key, double fallback)
{
    return json_is_number(json_object_get(request, key)) ? json_get_number(request, key) : fallback;
}

static Comparison *comparison_new(Store *store, const json_t *request)
{
    Comparison *comparison = g_new(Comparison, 1);
    *comparison = (Comparison){
        .store = store,
        .request = request,
        .spec = { .measure.threshold = number_or(request, "threshold", 0.02),
                        .gate.max_regression = number_or(request, "max_regression", 1.10),
                        .gate.unsure_passes = streq(json_get_text(request, "unsure"), "pass"),
                        .gate.lost_passes = streq(json_get_text(request, "lost"), "pass"), },
        .accept = g_ptr_array_new(),
        .variants = json_array(),
        .notes =
            json_pack("[s]", "These runs were not paired, so the intervals allow for the machine's drift. "
                             "To settle a case, measure both revisions in one job."),
        .differences = json_array(),
        .pairs = g_ptr_array_new_with_free_func(g_free),
        .matches = g_array_new(false, false, sizeof(Match)),
        .summary = summary_new(),
    };
    return comparison;
}

static void *comparison_open(Store *store, const json_t *request, GError **error)
{
    static const char *const keys[] = { "baseline", "job" };
    g_autoptr(Comparison) comparison = comparison_new(store, request);
    const json_t *globs = json_object_get(request, "accept");
    for (size_t i = 0; i < json_array_size(globs); i++) {
        if (!json_text_at(globs, i))
            return fail_null(error, ERROR_INPUT, "the request's \"accept\" must be strings");
        g_ptr_array_add(comparison->accept, (void *)json_text_at(globs, i));
    }
    for (size_t side = 0; side < G_N_ELEMENTS(keys); side++) {
        comparison->heads[side] = load_job(store, json_object_get(request, keys[side]), error);
        if (!comparison->heads[side])
            return NULL;
    }
    if (!add_pairs(comparison, error) || !estimate_matches(comparison, error))
        return NULL;
    comparison->head = describe_head(comparison);
    return g_steal_pointer(&comparison);
}

static bool write_match(Comparison *comparison, const Match *match, Draft *draft, GError **error)
{
    g_autoptr(json_t) first = NULL;
    g_autoptr(json_t) second = NULL;
    g_autoptr(json_t) row = load_match(match, false, &first, &second, error);
    if (!row)
        return false;
    if (match->facts.timed) {
        Estimate estimate = unpaired_estimate(&comparison->rule, &match->change, comparison->wander);
        if (match->facts.undirected)
            estimate.verdict = VERDICT_UNSURE;
        json_object_update_new(row, verdict_describe(&estimate, match->inverted));
    }
    json_set_text(row, "gate", gate_names[gate_of_row(&comparison->spec, &match->facts)]);
    json_object_set_new(row, "accepted", json_boolean(match->facts.accepted));
    summary_add(comparison->summary, row);
    draft_add(draft, NULL, row);
    return true;
}

static bool comparison_write(void *state, Draft *draft, GError **error)
{
    Comparison *comparison = state;
    if (comparison->head) {
        draft_extend(draft, comparison->head);
        draft_open_array(draft, "cases");
        json_decref(g_steal_pointer(&comparison->head));
    }
    if (comparison->written < comparison->matches->len) {
        const Match *match = &g_array_index(comparison->matches, Match, comparison->written);
        comparison->written++;
        return write_match(comparison, match, draft, error);
    }
    g_autoptr(json_t) counts = summary_describe(comparison->summary);
    draft_close(draft);
    draft_add(draft, "summary", counts);
    draft_close(draft);
    return true;
}

const Drafter compare_drafter = { comparison_open, comparison_write, comparison_free };
