#include "daemon/runner/harness/score.h"

#include <math.h>

/* What the round's run says of the result, if that is usable. */
static const ResultCase *accept_reading(const Suite *suite, CaseResult *case_result, VariantResult *result,
                                        uint32_t round)
{
    const char *metric = suite->attempt->spec->measure.figure;
    const ResultCase *reading = suite_find(suite, result->placed->position, case_result->id->name);
    if (!reading) {
        const char *problem = suite->variants[result->placed->position].problem;
        g_autofree char *detail =
            g_strdup_printf("in round %u, %s", round, problem ? problem : "the harness left it out");
        result_set(result, PARITY_ERROR, detail);
        return NULL;
    }
    if (reading->parity == PARITY_ERROR || reading->parity == PARITY_FAILED) {
        g_autofree char *detail =
            g_strdup_printf("in round %u, %s", round, reading->detail ? reading->detail : "it failed");
        result_set(result, reading->parity, detail);
        return NULL;
    }
    if (reading->parity != PARITY_SKIPPED && result_case_value(reading, metric) > 0)
        return reading;
    /* nvbench, for one, skips a case whose first call happens to be quick. */
    case_result_note(case_result, "some rounds were left out, in which %s skipped it or gave no %s",
                     result->placed->variant->name, metric);
    return NULL;
}

static void add_figure(VariantResult *result, const Figure *figure)
{
    const Spec *spec = result->placed->attempt->spec;
    FigureRounds *rounds = list_find(result->figures, figure->metric);
    if (!rounds) {
        rounds = g_new(FigureRounds, 1);
        rounds->first = (Figure){ g_intern_string(figure->metric), g_intern_string(figure->unit),
                                  figure->better, figure->value, g_intern_string(figure->why) };
        rounds->values = g_array_new(false, false, sizeof(double));
        if (spec->measure.better && streq(figure->metric, spec->measure.figure))
            rounds->first.better = better_from_name(spec->measure.better);
        g_ptr_array_add(result->figures, rounds);
    }
    if (!isnan(figure->value))
        g_array_append_val(rounds->values, figure->value);
}

/* Returns the round's samples, for the journal. */
static json_t *add_reading(const CaseResult *case_result, VariantResult *result, const ResultCase *reading,
                           double baseline)
{
    const Spec *spec = result->placed->attempt->spec;
    json_t *samples = json_object();
    double value = result_case_value(reading, spec->measure.figure);
    g_array_append_val(result->round_ns[TIME_COMPLETED], value);
    for (guint i = 0; i < reading->figures->len; i++) {
        const Figure *figure = &g_array_index(reading->figures, Figure, i);
        add_figure(result, figure);
        if (!isnan(figure->value) &&
            (streq(figure->metric, spec->measure.figure) || streq(figure->metric, MAIN_METRIC)))
            json_object_set_new(samples, figure->metric, json_pack("[f]", figure->value));
    }
    if (result->placed->position != spec->baseline) {
        double log_ratio = (log(value) - log(baseline)) * (case_result->higher_is_better ? -1 : 1);
        g_array_append_val(result->log_ratios, log_ratio);
    }
    return json_pack("{si so}", "calls", 1, "samples", samples);
}

static void score_case(const Suite *suite, CaseResult *case_result, uint32_t round)
{
    const Spec *spec = suite->attempt->spec;
    const ResultCase *readings[SPEC_MAX_VARIANTS] = { 0 };
    EACH_RESULT(result, case_result)
        if (result->open)
            readings[result->placed->position] = accept_reading(suite, case_result, result, round);
    if (!readings[spec->baseline])
        return;
    double baseline = result_case_value(readings[spec->baseline], spec->measure.figure);
    json_t *variants = json_object();
    EACH_RESULT(result, case_result) {
        const ResultCase *reading = readings[result->placed->position];
        if (reading)
            json_object_set_new(variants, result->placed->variant->name,
                                add_reading(case_result, result, reading, baseline));
    }
    journal_write(
        suite->attempt->journal, "round",
        json_pack("{si si so}", "case", case_result->position, "round", round, "variants", variants));
}

void score_round(Suite *suite, uint32_t round)
{
    EACH(CaseResult, case_result, suite->cases)
        score_case(suite, case_result, round);
    suite_forget_runs(suite);
}
