#include "daemon/runner/job/rows.h"

#include "daemon/runner/job/changes.h"
#include "daemon/runner/job/costs.h"
#include "daemon/stats/gate.h"
#include "schema/util/robust.h"

static bool lacks_figure(const VariantResult *result)
{
    return result_is_sound(result) && result->untimed;
}

static bool declines_timing(const VariantResult *result, const VariantResult *baseline)
{
    return result_is_sound(result) && result_is_untimed(result) && result_is_timeable(baseline);
}

/* The result or its baseline, if that one's deciding metric was withdrawn. */
static const VariantResult *find_withdrawn(const CaseResult *case_result, const VariantResult *result)
{
    const VariantResult *baseline = case_result_baseline(case_result);
    if (!result_is_sound(result) || !result_is_sound(baseline))
        return NULL;
    if (result->withdrawn[case_result->attempt->spec->measure.metric])
        return result;
    return baseline->withdrawn[case_result->attempt->spec->measure.metric] ? baseline : NULL;
}

/* Appends to `notes` what the counters and the costs have against the result. */
static GateRow gate_row(const CaseResult *case_result, const VariantResult *result, GPtrArray *notes)
{
    const Spec *spec = case_result->attempt->spec;
    const VariantResult *baseline = case_result_baseline(case_result),
                        *reference = &case_result->results[spec->reference];
    GateRow facts = {
        .parity = result->parity,
        .baseline_parity = result == baseline ? PARITY_MISSING : baseline->parity,
        .reference_parity = reference == baseline ? PARITY_MISSING : reference->parity,
        .answer = result->answer,
        .in_doubt = result->in_doubt,
        .is_replaced = result->is_replaced,
        .alone = result == baseline,
        .accepted = gate_accepts(result->placed->variant->accept, case_result_names(case_result)),
        .timed = result_rounds(case_result, result) > 0,
        .unconfirmed = result->conduct.gain_doubt != NULL,
        .undirected = case_result->lacks_direction &&
                      gate_is_undirected(case_result_max_regression(case_result), &result->estimate),
        .lacks_figure = (result_is_sound(baseline) && lacks_figure(result)) ||
                        declines_timing(result, baseline) || find_withdrawn(case_result, result),
        .baseline_lacks_figure = result_is_sound(result) && lacks_figure(baseline),
        .counters = changes_judge(case_result, result, notes),
        .speed = result->estimate.rounds ? result->estimate.gate : GATE_PASS,
        .own_limit = limits_regression(case_result->limits, 0),
    };
    costs_judge(case_result, result, &facts, notes);
    return facts;
}

static char *describe_other(const VariantResult *other)
{
    static const char *const verbs[] = { [PARITY_MISSING] = "lacks this case",
                                         [PARITY_SKIPPED] = "skips it",
                                         [PARITY_ERROR] = "errs",
                                         [PARITY_FAILED] = "fails" };
    return g_strdup_printf("%s %s%s%s", other->placed->variant->name, verbs[other->parity],
                           other->detail ? ": " : "", other->detail ? other->detail : "");
}

static char *describe(const CaseResult *case_result, const VariantResult *result)
{
    const VariantResult *baseline = case_result_baseline(case_result);
    if (!result_is_sound(result))
        return result->detail ? g_strdup(result->detail) : describe_other(result);
    if (parity_is_absent(baseline->parity) && baseline->detail)
        return g_strdup_printf("%s (in %s)", baseline->detail, baseline->placed->variant->name);
    if (!result_is_sound(baseline))
        return describe_other(baseline);
    if (result->placed->check_failed)
        return g_strdup_printf("not timed: %s fails its check", result->placed->variant->name);
    const char *untimed = result_is_untimed(result) ? result->untimed : baseline->untimed;
    if (untimed)
        return g_strconcat("not timed: ", untimed, NULL);
    if (declines_timing(result, baseline))
        return g_strdup_printf("not timed: only %s passes timed=False", result->placed->variant->name);
    const VariantResult *withdrawn = find_withdrawn(case_result, result);
    TimeMetric metric = case_result->attempt->spec->measure.metric;
    if (withdrawn)
        return g_strdup_printf("%s has no %s: %s", withdrawn->placed->variant->name,
                               metric_table[metric].name, withdrawn->withdrawn[metric]);
    return g_strdup(result->detail);
}

/* Says what is wrong with the baseline or the reference. */
static void note_witness(GPtrArray *notes, const VariantResult *witness, const VariantResult *result,
                         bool same_answer)
{
    const char *name = witness->placed->variant->name;
    if (result_is_sound(witness) || (parity_is_absent(witness->parity) && witness->parity == result->parity))
        return;
    if (same_answer)
        texts_printf(notes, "%s gives the same answer", name);
    else if (witness->parity == result->parity && streq(witness->detail, result->detail))
        texts_printf(notes, "so does %s", name);
    else
        g_ptr_array_add(notes, describe_other(witness));
}

static void add_notes(GPtrArray *notes, const CaseResult *case_result, const VariantResult *result)
{
    const VariantResult *baseline = case_result_baseline(case_result),
                        *reference = &case_result->results[case_result->attempt->spec->reference];
    EACH(const char, note, case_result->notes)
        texts_add(notes, note);
    /* describe() speaks of the baseline only where the result itself is sound. */
    if (!result_is_sound(result) && result != baseline)
        note_witness(notes, baseline, result, result->answer == ANSWER_SAME);
    if (reference != baseline)
        note_witness(notes, reference, result, false);
    costs_note_first_calls(case_result, notes);
    changes_note_device_time(baseline, result, notes);
}

static void add_speed(ReportRow *row, const CaseResult *case_result, const VariantResult *result)
{
    row->rounds = result_rounds(case_result, result);
    row->metric = g_strdup(case_result->tracking.metric);
    row->better = case_result->higher_is_better ? BETTER_HIGHER : BETTER_UNKNOWN;
    if (result->device.estimate.rounds)
        verdict_fill_reading(report_row_ensure_reading(row, metric_table[TIME_DEVICE].name),
                             &result->device.estimate);
    if (!result->estimate.rounds)
        return;
    verdict_fill_row(row, &result->estimate, case_result->higher_is_better);
    if (!row->detail)
        row->detail = g_strdup(result->advice);
    else if (result->advice)
        texts_add(row->notes, result->advice);
}

static ReportRow *make_row(const CaseResult *case_result, const VariantResult *result)
{
    const VariantResult *baseline = case_result_baseline(case_result);
    ReportRow *row = report_row_new();
    row->variant = g_strdup(result->placed->variant->name);
    row->parity =
        result_is_sound(result) && parity_is_absent(baseline->parity) ? baseline->parity : result->parity;
    row->detail = describe(case_result, result);
    row->environment = json_incref(case_result->attempt->site);
    row->best = best_variant_copy(case_result->best);
    row->target = g_strdup(case_result->target);
    if (result != baseline) {
        row->baseline_parity = baseline->parity;
        changes_describe(baseline, result, row->changes);
        costs_fill_row(row, case_result, result);
    }
    if (result->names || baseline->names) {
        row->trace = row_trace_new();
        row->trace->baseline = traced_names_copy(result == baseline ? NULL : baseline->names);
        row->trace->value = traced_names_copy(result->names);
    }
    EACH(const Cause, cause, result->causes)
        g_ptr_array_add(row->causes, cause_copy(cause));
    causes_sort(row->causes, result->estimate.ratio >= 1);
    row->profile = row_profile_copy(result->profile);
    add_notes(row->notes, case_result, result);
    GateRow facts = gate_row(case_result, result, row->notes);
    row->gate = gate_of_row(case_result->attempt->spec, &facts);
    row->accepted = facts.accepted;
    row->limits = case_limits_copy(case_result->limits);
    add_speed(row, case_result, result);
    if (facts.undirected)
        row->verdict = VERDICT_UNSURE;
    return row;
}

void rows_record(const CaseResult *case_result)
{
    json_t *axes = json_object(), *rows = json_array();
    for (guint i = 0; i < case_result->id->values->len; i++) {
        const CaseValue *value = &g_array_index(case_result->id->values, CaseValue, i);
        json_set_text(axes, value->axis, value->text);
    }
    EACH_RESULT(result, case_result) {
        if (!result->placed->gated)
            continue;
        g_autoptr(ReportRow) row = make_row(case_result, result);
        json_array_append_new(rows, report_row_to_journal(row));
    }
    journal_write(case_result->attempt->journal, "case",
                  json_pack("{si ss ss so so}", "case", case_result->position, "name", case_result->id->name,
                            "benchmark", case_result->id->benchmark, "axes", axes, "rows", rows));
}

static void set_value(json_t *metrics, const char *metric, double value, const char *why)
{
    json_object_set_new(metrics, metric, why ? json_text(why) : json_finite(value));
}

static void record_values(const CaseResult *case_result, const VariantResult *result)
{
    const Attempt *attempt = case_result->attempt;
    json_t *metrics = json_object(), *units = json_object();
    EACH(const FigureRounds, figure, result->figures) {
        const Figure *first = &figure->first;
        guint count = figure->values->len;
        set_value(metrics, first->metric, robust_median(doubles(figure->values), count),
                  count ? NULL : first->why);
        json_object_set_new(
            units, first->metric,
            json_pack("{ss ss?}", "unit", first->unit, "better", better_names[first->better]));
    }
    /* Where a harness's figure takes the place of completed_ns, it is among those above. */
    for (TimeMetric metric = 0; !attempt->spec->measure.figure && metric < TIME_N_METRICS; metric++)
        if (result->round_ns[metric]->len || result->withdrawn[metric])
            set_value(metrics, metric_table[metric].name, result_median_ns(result, metric),
                      result->withdrawn[metric]);
    for (Cost cost = 0; cost < N_COSTS; cost++)
        if (result->costs.samples[cost]->len)
            set_value(metrics, cost_metric(cost)->name, costs_median(result, cost), NULL);
    EACH(const Figure, counter, result->counters)
        set_value(metrics, counter->metric, counter->value, counter->why);
    g_autofree char *series = identity_series(&result->code, &result->placed->digests, attempt->data_sha256);
    g_autofree char *edition =
        identity_edition(&result->code, &result->placed->digests, attempt->data_sha256);
    journal_write(attempt->journal, "values",
                  json_pack("{si ss ss ss ss* so so}", "case", case_result->position, "variant",
                            result->placed->variant->name, "workload", series, "edition", edition, "device",
                            attempt->site ? result->placed->device : NULL, "metrics", metrics, "units",
                            units));
}

void rows_record_values(const CaseResult *case_result)
{
    EACH_RESULT(result, case_result)
        if (result_rounds(case_result, result))
            record_values(case_result, result);
}

static void record_gate(const Measurement *measurement, const GateTally *tally)
{
    g_autoptr(GPtrArray) texts = texts_new();
    Gate gate = gate_of_tally(tally, measurement->attempt->spec, texts);
    g_autoptr(GateShare) own = gate_share_of(tally);
    json_t *reasons = json_texts(texts), *share = gate_share_to_json(own);
    for (guint i = 0; measurement->unmatched && i < measurement->unmatched->len; i++)
        json_object_set_new(json_ensure_object(share, "unmatched"), measurement->unmatched->pdata[i],
                            json_true());
    journal_write(measurement->attempt->journal, "gate",
                  json_pack("{ss so so}", "gate", gate_names[gate], "reasons", reasons, "tally", share));
}

void rows_record_gate(const Measurement *measurement, size_t throttled_rounds)
{
    const Attempt *attempt = measurement->attempt;
    const PlacedVariant *baseline = attempt_variant(attempt, attempt->spec->baseline);
    GateTally tally = measurement->tally;
    EACH(const PlacedVariant, placed, attempt->variants) {
        if (!placed->gated)
            continue;
        if (attempt->spec->check)
            gate_add_check(&tally, !placed->check_failed, placed != baseline && baseline->check_failed);
        EACH(const CaseResult, case_result, measurement->cases) {
            g_autoptr(GPtrArray) unused = texts_new();
            GateRow row = gate_row(case_result, &case_result->results[placed_index], unused);
            gate_add_row(&tally, attempt->spec, &row);
        }
    }
    gate_add_throttled(&tally, attempt->spec, throttled_rounds);
    record_gate(measurement, &tally);
}
