/* The intervals and the gate depend on all the cases, and their rows are too large to keep. So the cases are
 * read twice: first for the few numbers that judge them, and again as they are written. */
#include "daemon/analysis/compare.h"

#include <inttypes.h>
#include <math.h>

#include "daemon/analysis/comparable.h"
#include "daemon/analysis/environments.h"
#include "daemon/analysis/view.h"
#include "daemon/stats/gate.h"
#include "daemon/stats/unpaired.h"
#include "daemon/store/series.h"

enum { BEFORE, AFTER, N_JOBS };
enum { ABSENT = -1 };

/* A variant of the first job, and one of the second. */
typedef struct {
    View views[N_JOBS];
    const char *name;     /* of the second, in the comparison */
    bool checks_versions; /* each case must have one workload in both */
} Pairing;

/* A case of a pairing. */
typedef struct {
    const Pairing *pairing;
    int64_t positions[N_JOBS]; /* in each job, or ABSENT */
    GateRow facts;
    Unpaired change; /* if it was timed */
    bool inverted, lacks_direction;
    bool shows_drift; /* a tracked number or a peak says nothing of how far times drift */
} Match;

struct Comparison {
    CompareOptions *options;
    Spec spec;
    StoredJob *jobs[N_JOBS];
    GPtrArray *gated[N_JOBS];
    Report *head;
    GPtrArray *pairings;
    GArray *matches;
    VerdictRule rule;
    Wander wander;
};

static void join_readings(ReportRow *joined, const Pairing *pairing, int job, const ReportRow *row)
{
    const View *view = &pairing->views[job];
    EACH(const Reading, reading, row->readings) {
        bool is_compared = streq(reading->name, view->metric) || streq(reading->name, row->metric);
        const char *metric =
            is_compared && !view->is_chosen && !joined->metric ? pairing->views[AFTER].metric : reading->name;
        Reading *both = report_row_ensure_reading(joined, metric);
        if (!both->unit)
            both->unit = g_strdup(reading->unit);
        if (both->better == BETTER_UNKNOWN)
            both->better = reading->better;
        double value = view_value(view, reading);
        if (isnan(value) && reading->why)
            set_text(&both->why, reading->why);
        else if (!isnan(value) && job == BEFORE)
            both->baseline = value;
        else if (!isnan(value))
            both->value = value;
    }
}

static bool has_ratio(const Reading *reading)
{
    return reading->baseline > 0 && reading->value > 0;
}

static bool can_be_judged(const Reading *reading)
{
    return metric_is_main_time(reading->name) ? has_ratio(reading)
                                              : isfinite(reading->baseline) && isfinite(reading->value);
}

/* Why the row has no verdict, or NULL. */
static char *describe_gap(const Pairing *pairing, ReportRow *const rows[N_JOBS], const Reading *reading)
{
    for (int job = AFTER; job >= BEFORE; job--) {
        Parity parity = view_parity(&pairing->views[job], rows[job]);
        const char *detail = rows[job] ? rows[job]->detail : NULL;
        if (!parity_is_sound(parity))
            return g_strdup_printf("%s in job %" PRId64 "%s%s", parity_names[parity],
                                   pairing->views[job].job->head->job, detail ? ": " : "",
                                   detail ? detail : "");
    }
    if (can_be_judged(reading))
        return NULL;
    return g_strdup(reading->why ? reading->why : "it has no ratio: a value is absent, or zero");
}

/* The row is not yet judged. Its first reading is of the metric that is compared. */
static ReportRow *join_rows(const Pairing *pairing, ReportRow *const rows[N_JOBS])
{
    const ReportRow *either = rows[AFTER] ? rows[AFTER] : rows[BEFORE];
    ReportRow *row = report_row_new();
    row->name = g_strdup(either->name);
    row->benchmark = g_strdup(either->benchmark);
    EACH(const Pair, axis, either->axes)
        pairs_add(row->axes, axis->name, axis->text);
    row->variant = g_strdup(pairing->name);
    row->baseline_parity = view_parity(&pairing->views[BEFORE], rows[BEFORE]);
    row->parity = view_parity(&pairing->views[AFTER], rows[AFTER]);
    if (parity_is_sound(row->parity))
        row->parity = parity_is_absent(row->baseline_parity) ? row->baseline_parity : PARITY_UNCHECKED;
    for (int job = BEFORE; job < N_JOBS; job++)
        if (rows[job] && !streq(view_metric(&pairing->views[job], rows[job]), pairing->views[job].metric))
            set_text(&row->metric, rows[job]->metric);
    const Reading *compared =
        report_row_ensure_reading(row, report_row_metric(row, pairing->views[AFTER].metric));
    for (int job = BEFORE; job < N_JOBS; job++)
        if (rows[job])
            join_readings(row, pairing, job, rows[job]);
    row->detail = describe_gap(pairing, rows, compared);
    return row;
}

/* Takes the value from a row whose benchmark was edited between the two jobs. */
static bool withhold_if_edited(const Match *match, ReportRow *row, GError **error)
{
    const View *before = &match->pairing->views[BEFORE], *after = &match->pairing->views[AFTER];
    g_autoptr(GPtrArray) old = series_versions(before->job->store, before->job->head->job,
                                               match->positions[BEFORE], before->variant->name, error);
    g_autoptr(GPtrArray) new = old ? series_versions(after->job->store, after->job->head->job,
                                                     match->positions[AFTER], after->variant->name, error)
                                   : NULL;
    if (!new)
        return false;
    if (new->len && old->len &&
        !comparable_cases(before->variant, old->pdata[0], after->variant, new->pdata[0])) {
        Reading *reading = row->readings->pdata[0];
        reading->value = NAN;
        set_text(&reading->why, "the benchmark was edited: to compare it anyway, pass --across workload");
        set_text(&row->detail, reading->why);
    }
    return true;
}

/* Returns the joined row, and sets the two others to each job's own. */
static ReportRow *load_match(const Match *match, bool with_samples, ReportRow **before, ReportRow **after,
                             GError **error)
{
    ReportRow **rows[N_JOBS] = { before, after };
    for (int job = BEFORE; job < N_JOBS; job++) {
        if (match->positions[job] == ABSENT)
            continue;
        *rows[job] = view_load_row(&match->pairing->views[job], match->positions[job], with_samples, error);
        if (!*rows[job])
            return NULL;
    }
    g_autoptr(ReportRow) row = join_rows(match->pairing, (ReportRow *const[]){ *before, *after });
    if (match->pairing->checks_versions && !withhold_if_edited(match, row, error))
        return NULL;
    return g_steal_pointer(&row);
}

/* Two times, or rates, can be equal for no better reason than the digits that a tool prints. */
static bool is_equal_count(const Reading *reading)
{
    const char *unit = reading_unit(reading);
    bool is_clocked = (streq(unit, "ns") || g_str_has_suffix(unit, "/s")) && !streq(reading->name, "tracked");
    return reading->value == reading->baseline && (!is_clocked || reading->value == 0);
}

/* A count that leaves zero has changed, but a fraction may only be noise around it. */
static bool may_hover_at_zero(const Reading *reading)
{
    return reading->value * reading->baseline <= 0 &&
           (reading->value != round(reading->value) || reading->baseline != round(reading->baseline));
}

static Unpaired weigh_change(const Match *match, const Reading *reading, ReportRow *const rows[N_JOBS])
{
    double log_ratio = verdict_log_ratio(reading->value, reading->baseline);
    Unpaired change = { match->inverted ? -log_ratio : log_ratio, .is_constant = is_equal_count(reading) };
    for (int job = BEFORE; job < N_JOBS; job++) {
        const View *view = &match->pairing->views[job];
        change.noise[job] = may_hover_at_zero(reading) ? INFINITY : view_noise(view, rows[job]);
        change.is_constant = change.is_constant && !(view_spread(view, rows[job]) > 0);
    }
    return change;
}

/* That which gate.cases gave the second job's row, unless the options ask another question; or 0. */
static double own_limit(const CompareOptions *options, const ReportRow *row)
{
    return row && isnan(options->max_regression) && !options->metric ? limits_regression(row->limits, 0) : 0;
}

static bool weigh_match(const Comparison *comparison, Match *match, GError **error)
{
    const View *views = match->pairing->views;
    g_autoptr(ReportRow) before = NULL;
    g_autoptr(ReportRow) after = NULL;
    g_autoptr(ReportRow) row = load_match(match, true, &before, &after, error);
    if (!row)
        return false;
    const Reading *reading = row->readings->pdata[0];
    Parity parity = view_parity(&views[AFTER], after);
    bool both_ran = parity_is_sound(row->baseline_parity) && parity_is_sound(parity);
    /* What its own job could not judge, this cannot either. */
    bool unjudged = after && after->gate == GATE_INCOMPLETE;
    match->facts = (GateRow){
        .parity = parity_is_sound(parity) ? PARITY_UNCHECKED : parity,
        .baseline_parity = row->baseline_parity,
        .accepted = gate_accepts(comparison->options->accept, (CaseNames){ row->name, row->benchmark, NULL }),
        .timed = both_ran && can_be_judged(reading),
        .lacks_figure = both_ran && isnan(reading->value),
        .baseline_lacks_figure = isnan(reading->baseline) && !unjudged,
        .own_limit = own_limit(comparison->options, after),
    };
    if (!match->facts.timed)
        return true;
    Better better =
        comparison->options->better == BETTER_UNKNOWN ? reading->better : comparison->options->better;
    match->lacks_direction = better == BETTER_UNKNOWN && !*reading_unit(reading);
    if (match->lacks_direction)
        texts_add_once(
            comparison->head->notes,
            "Nothing says which way the metric improves, so only a rise can be judged: pass --better.");
    match->inverted = better == BETTER_HIGHER;
    match->change = weigh_change(match, reading, (ReportRow *const[]){ before, after });
    match->shows_drift = !row->metric && has_ratio(reading) && !match->change.is_constant;
    return true;
}

/* `places` has, by case, the pairing's places in `matches`. */
static bool match_cases(GArray *matches, GHashTable *places, const Pairing *pairing, int job, GError **error)
{
    for (int64_t next = 0;;) {
        g_autoptr(GPtrArray) cases = view_cases(&pairing->views[job], next, error);
        if (!cases || cases->len == 0)
            return cases != NULL;
        EACH(const CasePosition, found, cases) {
            if (!g_hash_table_contains(places, found->name)) {
                Match match = { .pairing = pairing, .positions = { ABSENT, ABSENT } };
                g_hash_table_insert(places, g_strdup(found->name), GUINT_TO_POINTER(matches->len));
                g_array_append_val(matches, match);
            }
            guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, found->name));
            g_array_index(matches, Match, place).positions[job] = found->position;
            next = found->position + 1;
        }
    }
}

/* A `qualified` name has the variant's own after its job's. */
static ReportVariant *add_variant(Report *head, const View *view, VariantRole role, bool qualified)
{
    ReportVariant *variant = report_variant_copy(view->variant);
    variant->job = view->job->head->job;
    variant->role = role;
    g_free(variant->name);
    variant->name = qualified ? g_strdup_printf("job %" PRId64 " %s", variant->job, view->variant->name)
                              : g_strdup_printf("job %" PRId64, variant->job);
    if (role != ROLE_CANDIDATE || !report_variant_fails_check(variant))
        g_clear_pointer(&variant->check, variant_check_free);
    g_ptr_array_add(head->variants, variant);
    return variant;
}

static bool add_pairing(Comparison *comparison, const char *first, const char *second, bool qualified,
                        GError **error)
{
    const char *metric = comparison->options->metric;
    Report *head = comparison->head;
    Pairing *pairing = g_new0(Pairing, 1);
    g_ptr_array_add(comparison->pairings, pairing);
    View *before = &pairing->views[BEFORE], *after = &pairing->views[AFTER];
    if (!view_init(before, comparison->jobs[BEFORE], comparison->gated[BEFORE], first, metric, error) ||
        !view_init(after, comparison->jobs[AFTER], comparison->gated[AFTER], second, metric, error))
        return false;
    if (!streq(before->metric, after->metric) &&
        !(metric_is_main_time(before->metric) && metric_is_main_time(after->metric)))
        return fail(
            error, ERROR_INPUT,
            "one job is about %s and the other about %s: choose a metric that both have, with --metric",
            before->metric, after->metric);
    ReportVariant *baseline = add_variant(head, before, ROLE_BASELINE, qualified);
    ReportVariant *candidate = add_variant(head, after, ROLE_CANDIDATE, qualified);
    int64_t is_told_by_case = series_share_edition(before->job->store, baseline->job, before->variant->name,
                                                   candidate->job, after->variant->name, error);
    if (is_told_by_case < 0 || !comparable_check(baseline, candidate, is_told_by_case,
                                                 comparison->options->across, head->notes, error))
        return false;
    environments_add_lasting_differences(head->differences, baseline, candidate);
    pairing->name = candidate->name;
    pairing->checks_versions = !texts_have(comparison->options->across, "workload");
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return match_cases(comparison->matches, places, pairing, BEFORE, error) &&
           match_cases(comparison->matches, places, pairing, AFTER, error);
}

static bool add_pairings(Comparison *comparison, GError **error)
{
    const GPtrArray *chosen = comparison->options->variants;
    const GPtrArray *before = comparison->gated[BEFORE], *after = comparison->gated[AFTER];
    if (chosen->len)
        return add_pairing(comparison, chosen->pdata[0], chosen->pdata[MIN(chosen->len - 1, 1)], true, error);
    if (before->len == 1 && after->len == 1)
        return add_pairing(comparison, before->pdata[0], after->pdata[0], false, error);
    EACH(const char, name, before)
        if (texts_have(after, name) && !add_pairing(comparison, name, name, true, error))
            return false;
    if (comparison->pairings->len == 0)
        return fail(error, ERROR_INPUT,
                    "the jobs have no variant in common: name each one's, with --variant twice");
    return true;
}

static bool estimate_matches(Comparison *comparison, GError **error)
{
    GArray *matches = comparison->matches;
    g_autofree Unpaired *changes = g_new(Unpaired, matches->len);
    size_t count = 0, comparisons = 0;
    for (guint i = 0; i < matches->len; i++) {
        Match *match = &g_array_index(matches, Match, i);
        if (!weigh_match(comparison, match, error))
            return false;
        comparisons += match->facts.timed && !match->change.is_constant;
        if (match->shows_drift)
            changes[count++] = match->change;
    }
    const Spec *spec = &comparison->spec;
    comparison->rule =
        (VerdictRule){ spec->measure.threshold, spec->gate.max_regression, .comparisons = comparisons };
    comparison->wander = unpaired_wander(changes, count);
    return true;
}

static VerdictRule rule_of(const Comparison *comparison, const Match *match)
{
    VerdictRule rule = comparison->rule;
    if (match->facts.own_limit)
        rule.max_regression = match->facts.own_limit;
    return rule;
}

static void judge(const Comparison *comparison)
{
    GateTally tally = { 0 };
    EACH(const Pairing, pairing, comparison->pairings)
        if (report_variant_fails_check(pairing->views[AFTER].variant))
            gate_add_check(&tally, false, report_variant_fails_check(pairing->views[BEFORE].variant));
    for (guint i = 0; i < comparison->matches->len; i++) {
        Match *match = &g_array_index(comparison->matches, Match, i);
        if (match->facts.timed) {
            VerdictRule rule = rule_of(comparison, match);
            Estimate estimate = unpaired_estimate(&rule, &match->change, comparison->wander);
            match->facts.speed = estimate.gate;
            match->facts.undirected =
                match->lacks_direction && gate_is_undirected(rule.max_regression, &estimate);
        }
        gate_add_row(&tally, &comparison->spec, &match->facts);
    }
    comparison->head->gate = gate_of_tally(&tally, &comparison->spec, comparison->head->reasons);
}

static void describe_jobs(const Comparison *comparison)
{
    const Pairing *first = comparison->pairings->pdata[0];
    Report *head = comparison->head;
    head->job = comparison->jobs[AFTER]->head->job;
    head->baseline_job = comparison->jobs[BEFORE]->head->job;
    head->name = g_strdup(comparison->jobs[AFTER]->head->name);
    head->state = JOB_DONE;
    head->paired = MAYBE_NO;
    ReportSettings *settings = report_settings_new();
    head->settings = settings;
    settings->measure = measure_settings_new();
    settings->measure->metric = g_strdup(first->views[AFTER].metric);
    settings->measure->threshold = comparison->spec.measure.threshold;
    settings->gate = gate_settings_new();
    settings->gate->max_regression = comparison->spec.gate.max_regression;
    if (comparison->options->accept->len)
        settings->gate->accept = g_ptr_array_ref(comparison->options->accept);
}

static bool load_job(Comparison *comparison, Store *store, int job, int64_t id, GError **error)
{
    comparison->jobs[job] = stored_job_load(store, id, error);
    if (!comparison->jobs[job])
        return false;
    JobState state = comparison->jobs[job]->head->state;
    if (state != JOB_DONE)
        return fail(error, ERROR_INPUT, "job %" PRId64 " is %s: only jobs that are done can be compared", id,
                    job_state_names[state]);
    comparison->gated[job] = reports_gated_variants(store, id, error);
    if (!comparison->gated[job])
        return false;
    if (comparison->gated[job]->len == 0)
        return fail(error, ERROR_INPUT, "job %" PRId64 " has no cases", id);
    return true;
}

Comparison *comparison_new(Store *store, int64_t baseline, int64_t job, const CompareOptions *options,
                           GError **error)
{
    g_autoptr(Comparison) comparison = g_new(Comparison, 1);
    *comparison = (Comparison){
        .options = compare_options_copy(options),
        .spec.measure.threshold = isnan(options->threshold) ? 0.02 : options->threshold,
        .spec.gate.max_regression = isnan(options->max_regression) ? 1.10 : options->max_regression,
        .spec.gate.unsure_passes = options->unsure == GATE_PASS,
        .spec.gate.lost_passes = options->lost == GATE_PASS,
        .head = report_new(),
        .pairings = g_ptr_array_new_with_free_func(g_free),
        .matches = g_array_new(false, false, sizeof(Match)),
    };
    texts_add(comparison->head->notes, "These runs were not paired, so the intervals allow for the machine's "
                                       "drift. To settle a case, measure both revisions in one job.");
    if (!load_job(comparison, store, BEFORE, baseline, error) ||
        !load_job(comparison, store, AFTER, job, error) || !add_pairings(comparison, error) ||
        !estimate_matches(comparison, error))
        return NULL;
    judge(comparison);
    describe_jobs(comparison);
    return g_steal_pointer(&comparison);
}

void comparison_free(Comparison *comparison)
{
    if (!comparison)
        return;
    for (int job = BEFORE; job < N_JOBS; job++) {
        stored_job_free(comparison->jobs[job]);
        g_clear_pointer(&comparison->gated[job], g_ptr_array_unref);
    }
    compare_options_free(comparison->options);
    report_free(comparison->head);
    g_ptr_array_unref(comparison->pairings);
    g_array_unref(comparison->matches);
    g_free(comparison);
}

const Report *comparison_head(const Comparison *comparison)
{
    return comparison->head;
}

GPtrArray *comparison_rows(const Comparison *comparison, int64_t position, GError **error)
{
    g_autoptr(GPtrArray) rows = records_new(report_row_type());
    if (position >= comparison->matches->len)
        return g_steal_pointer(&rows);
    const Match *match = &g_array_index(comparison->matches, Match, position);
    g_autoptr(ReportRow) before = NULL;
    g_autoptr(ReportRow) after = NULL;
    ReportRow *row = load_match(match, false, &before, &after, error);
    if (!row)
        return NULL;
    if (match->facts.timed) {
        VerdictRule rule = rule_of(comparison, match);
        Estimate estimate = unpaired_estimate(&rule, &match->change, comparison->wander);
        if (!has_ratio(row->readings->pdata[0]) && !match->change.is_constant)
            estimate.ratio = estimate.low = estimate.high = NAN;
        verdict_fill_row(row, &estimate, match->inverted);
        if (match->facts.undirected)
            row->verdict = VERDICT_UNSURE;
    }
    row->gate = gate_of_row(&comparison->spec, &match->facts);
    row->accepted = match->facts.accepted;
    if (match->facts.own_limit) {
        row->limits = case_limits_new();
        row->limits->max_regression = match->facts.own_limit;
    }
    g_ptr_array_add(rows, row);
    return g_steal_pointer(&rows);
}
