#include "daemon/runner/job/rows.h"

#include <math.h>

#include "daemon/runner/job/changes.h"
#include "daemon/stats/gate.h"
#include "schema/util/robust.h"

static bool lacks_figure(const VariantResult *result)
{
    return result_is_sound(result) && result->untimed && !streq(result->untimed, "on request");
}

static bool declines_timing(const VariantResult *result, const VariantResult *baseline)
{
    return result_is_sound(result) && result_is_sound(baseline) && result->untimed && !baseline->untimed;
}

/* The result or its baseline, if that one's deciding metric was withdrawn. */
static const VariantResult *find_withdrawn(const CaseResult *case_result, const VariantResult *result)
{
    const VariantResult *baseline = case_result_baseline(case_result);
    if (!result_is_sound(result) || !result_is_sound(baseline))
        return NULL;
    if (result_why_withdrawn(result, case_result->attempt->spec->measure.metric))
        return result;
    return result_why_withdrawn(baseline, case_result->attempt->spec->measure.metric) ? baseline : NULL;
}

static bool is_accepted(const CaseResult *case_result, const VariantResult *result)
{
    const GPtrArray *globs = result->placed->variant->accept;
    return gate_accepts(globs, case_result->id->name, case_result->id->benchmark) ||
           (case_result->target && gate_accepts(globs, case_result->target, case_result->target));
}

/* Appends to `notes` what the counters have against the result. */
static GateRow gate_row(const CaseResult *case_result, const VariantResult *result, json_t *notes)
{
    const Spec *spec = case_result->attempt->spec;
    const VariantResult *baseline = case_result_baseline(case_result),
                        *reference = &case_result->results[spec->reference];
    return (GateRow){
        .parity = result->parity,
        .baseline_parity = result == baseline ? PARITY_MISSING : baseline->parity,
        .reference_parity = reference == baseline ? PARITY_MISSING : reference->parity,
        .answer = result->answer,
        .in_doubt = result->in_doubt,
        .alone = result == baseline,
        .accepted = is_accepted(case_result, result),
        .timed = result_was_timed(result),
        .unconfirmed = result->conduct.gain_doubt != NULL,
        .undirected = case_result->lacks_direction && gate_is_undirected(spec, &result->estimate),
        .lacks_figure = (result_is_sound(baseline) && lacks_figure(result)) ||
                        declines_timing(result, baseline) || find_withdrawn(case_result, result),
        .baseline_lacks_figure = result_is_sound(result) && lacks_figure(baseline),
        .counters = changes_judge(baseline, result, notes),
        .speed = result->estimate.rounds ? result->estimate.gate : GATE_PASS,
    };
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
    const char *untimed = result->untimed ? result->untimed : baseline->untimed;
    if (untimed && !streq(untimed, "on request"))
        return g_strconcat("not timed: ", untimed, NULL);
    if (declines_timing(result, baseline))
        return g_strdup_printf("not timed: only %s passes timed=False", result->placed->variant->name);
    const VariantResult *withdrawn = find_withdrawn(case_result, result);
    TimeMetric metric = case_result->attempt->spec->measure.metric;
    if (withdrawn)
        return g_strdup_printf("%s has no %s: %s", withdrawn->placed->variant->name,
                               time_metric_names[metric], result_why_withdrawn(withdrawn, metric));
    return g_strdup(result->detail);
}

static json_t *row_notes(const CaseResult *case_result, const VariantResult *result)
{
    const VariantResult *baseline = case_result_baseline(case_result),
                        *reference = &case_result->results[case_result->attempt->spec->reference];
    json_t *notes = json_copy(case_result->notes);
    /* describe() speaks of the baseline only where the result itself is sound. */
    const VariantResult *others[] = { result_is_sound(result) || result == baseline ? NULL : baseline,
                                      reference == baseline ? NULL : reference };
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        if (!others[i] || result_is_sound(others[i]) ||
            (parity_is_absent(others[i]->parity) && others[i]->parity == result->parity))
            continue;
        g_autofree char *text = describe_other(others[i]);
        if (others[i] == baseline && result->answer == ANSWER_SAME)
            json_append_printf(notes, "%s gives the same answer", baseline->placed->variant->name);
        else if (others[i]->parity == result->parity && streq(others[i]->detail, result->detail))
            json_append_printf(notes, "so does %s", others[i]->placed->variant->name);
        else
            json_append_printf(notes, "%s", text);
    }
    return notes;
}

void rows_record(const CaseResult *case_result)
{
    const Attempt *attempt = case_result->attempt;
    const VariantResult *baseline = case_result_baseline(case_result);
    json_t *axes = json_object(), *rows = json_array();
    for (guint i = 0; i < case_result->id->values->len; i++) {
        const CaseValue *value = &g_array_index(case_result->id->values, CaseValue, i);
        json_set_text(axes, value->axis, value->text);
    }
    for (const VariantResult *result = case_result->results;
         result < case_result->results + attempt->variants->len; result++) {
        if (!variant_is_gated(result->placed))
            continue;
        g_autofree char *detail = describe(case_result, result);
        json_t *notes = row_notes(case_result, result);
        changes_note_device_time(baseline, result, notes);
        GateRow facts = gate_row(case_result, result, notes);
        Parity shown =
            result_is_sound(result) && parity_is_absent(baseline->parity) ? baseline->parity : result->parity;
        json_t *row = json_pack(
            "{ss ss ss? so so si}", "variant", result->placed->variant->name, "parity", parity_names[shown],
            "baseline_parity", result == baseline ? NULL : parity_names[baseline->parity], "detail",
            json_text(detail), "notes", notes, "rounds", result->round_ns[TIME_COMPLETED]->len);
        json_set_text(row, "gate", gate_names[gate_of_row(attempt->spec, &facts)]);
        const Estimate *estimate = &result->estimate;
        bool inverted = case_result->higher_is_better;
        if (estimate->rounds)
            json_object_update_new(row, verdict_describe(estimate, inverted));
        if (facts.undirected)
            json_set_text(row, "verdict", verdict_names[VERDICT_UNSURE]);
        json_t *more = json_pack("{sb so}", "accepted", facts.accepted, "changes",
                                 result == baseline ? json_array() : changes_describe(baseline, result));
        if (result->device.estimate.rounds)
            json_object_set_new(more, "metrics",
                                json_pack("{so}", time_metric_names[TIME_DEVICE],
                                          verdict_describe(&result->device.estimate, false)));
        if (result->names || baseline->names)
            json_object_set_new(more, "trace",
                                json_pack("{sO? sO?}", "baseline",
                                          result == baseline ? NULL : baseline->names, "value",
                                          result->names));
        json_object_update_new(more, json_pack("{sO* sO* ss* ss*}", "environment", attempt->site, "best",
                                               case_result->best, "target", case_result->target, "better",
                                               inverted ? "higher" : NULL));
        json_object_set_new(row, "more", more);
        const char *advice = estimate->rounds ? result->advice : NULL;
        if (advice && detail)
            json_append_printf(notes, "%s", advice);
        else if (advice)
            json_set_text(row, "detail", advice);
        json_array_append_new(rows, row);
    }
    journal_write(attempt->journal, "case",
                  json_pack("{si ss ss so so}", "case", case_result->position, "name", case_result->id->name,
                            "benchmark", case_result->id->benchmark, "axes", axes, "rows", rows));
}

static void add_figures(json_t *metrics, const VariantResult *result)
{
    const char *name;
    json_t *rounds;
    json_object_foreach(result->figures, name, rounds) {
        g_autofree double *values = g_new(double, json_array_size(rounds));
        size_t count = 0;
        for (size_t i = 0; i < json_array_size(rounds); i++)
            if (json_is_number(json_array_get(rounds, i)))
                values[count++] = json_number_value(json_array_get(rounds, i));
        json_object_set_new(metrics, name,
                            count ? json_finite(robust_median(values, count))
                                  : json_incref(json_array_get(rounds, 0)));
    }
}

void rows_record_values(const CaseResult *case_result)
{
    for (const VariantResult *result = case_result->results;
         result < case_result->results + case_result->attempt->variants->len; result++) {
        if (!result_was_timed(result))
            continue;
        json_t *metrics = json_object();
        add_figures(metrics, result);
        for (TimeMetric metric = 0; !spec_is_harness(case_result->attempt->spec) && metric < TIME_N_METRICS;
             metric++)
            if (result->round_ns[metric]->len)
                json_object_set_new(metrics, time_metric_names[metric],
                                    json_finite(result_median_ns(result, metric)));
        json_object_update(metrics, result->counters);
        journal_write(case_result->attempt->journal, "values",
                      json_pack("{si ss ss* so sO}", "case", case_result->position, "variant",
                                result->placed->variant->name, "device",
                                case_result->attempt->site ? result->placed->device : NULL, "metrics",
                                metrics, "units", result->units));
    }
}

void rows_record_coverage(const Attempt *attempt)
{
    json_t *coverage = json_array(), *names, *present;
    EACH(const PlacedVariant, placed, attempt->variants) {
        const char *group, *name;
        json_object_foreach(placed->coverable, group, names) {
            json_t *gaps = json_array();
            json_object_foreach(names, name, present)
                if (!json_object_get(json_object_get(placed->covered, group), name))
                    json_array_append_new(gaps, json_string(name));
            json_array_append_new(coverage,
                                  json_pack("{ss ss sI so}", "variant", placed->variant->name, "group", group,
                                            "total", (json_int_t)json_object_size(names), "gaps", gaps));
        }
    }
    attempt_record_finding(attempt, "coverage", coverage);
}

void rows_record_gate(const Attempt *attempt, const GPtrArray *case_results, size_t throttled_rounds)
{
    const PlacedVariant *baseline = attempt_variant(attempt, attempt->spec->baseline);
    GateTally tally = { 0 };
    EACH(const PlacedVariant, placed, attempt->variants) {
        if (!variant_is_gated(placed))
            continue;
        if (attempt->spec->check)
            gate_add_check(&tally, !placed->check_failed, placed != baseline && baseline->check_failed);
        EACH(const CaseResult, case_result, case_results) {
            g_autoptr(json_t) unused = json_array();
            GateRow row = gate_row(case_result, &case_result->results[placed_index], unused);
            gate_add_row(&tally, attempt->spec, &row);
        }
    }
    gate_add_throttled(&tally, attempt->spec, throttled_rounds);
    json_t *reasons = json_array();
    Gate gate = gate_decide(&tally, attempt->spec, reasons);
    json_t *share = gate_describe_share(&tally);
    json_object_set(share, "unmatched", attempt->unmatched);
    journal_write(attempt->journal, "gate",
                  json_pack("{ss so so}", "gate", gate_names[gate], "reasons", reasons, "tally", share));
}
