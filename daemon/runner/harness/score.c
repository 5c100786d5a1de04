#include "daemon/runner/harness/score.h"

#include <math.h>

#include "schema/util/text.h"

/* The result's reading, if the round gave it a usable one. */
static json_t *accept_reading(const Suite *suite, CaseResult *case_result, VariantResult *result,
                              uint32_t round)
{
    const SuiteVariant *placed = &suite->variants[result->placed->position];
    json_t *reading = json_object_get(placed->readings, case_result->id->name);
    Parity parity =
        reading ? (Parity)text_index(json_get_text(reading, "parity"), parity_names) : PARITY_ERROR;
    const char *metric = suite->attempt->spec->measure.figure;
    if (parity == PARITY_ERROR || parity == PARITY_FAILED) {
        const char *cause = placed->problem ? placed->problem
                            : reading       ? json_get_text_or(reading, "detail", "it failed")
                                            : "the harness left it out";
        g_autofree char *detail = g_strdup_printf("in round %u, %s", round, cause);
        result_set(result, parity, detail);
        return NULL;
    }
    if (parity != PARITY_SKIPPED && json_get_number(json_object_get(reading, "figures"), metric) > 0)
        return reading;
    /* nvbench, for one, skips a case whose first call happens to be quick. */
    case_result_note(case_result, "some rounds were left out, in which %s skipped it or gave no %s",
                     result->placed->variant->name, metric);
    return NULL;
}

/* Returns the round's samples, for the journal. */
static json_t *add_reading(const CaseResult *case_result, VariantResult *result, json_t *reading,
                           double baseline)
{
    const Spec *spec = result->placed->attempt->spec;
    json_t *figures = json_object_get(reading, "figures"), *samples = json_object(), *figure;
    double value = json_get_number(figures, spec->measure.figure);
    g_array_append_val(result->round_ns[TIME_COMPLETED], value);
    const char *name;
    json_object_foreach(figures, name, figure) {
        json_array_append(json_ensure_array(result->figures, name), figure);
        if (json_is_number(figure) && (streq(name, spec->measure.figure) || streq(name, "time_ns")))
            json_object_set_new(samples, name, json_pack("[O]", figure));
    }
    json_object_update_missing(result->units, json_object_get(reading, "units"));
    if (spec->measure.better)
        json_set_text(json_object_get(result->units, spec->measure.figure), "better", spec->measure.better);
    if (result->placed->position != spec->baseline) {
        double log_ratio = (log(value) - log(baseline)) * (case_result->higher_is_better ? -1 : 1);
        g_array_append_val(result->log_ratios, log_ratio);
    }
    return json_pack("{si so}", "calls", 1, "samples", samples);
}

static void score_case(const Suite *suite, CaseResult *case_result, uint32_t round)
{
    const Attempt *attempt = suite->attempt;
    json_t *readings[SPEC_MAX_VARIANTS] = { 0 };
    for (guint i = 0; i < attempt->variants->len; i++)
        if (case_result->results[i].open)
            readings[i] = accept_reading(suite, case_result, &case_result->results[i], round);
    if (!readings[attempt->spec->baseline])
        return;
    double baseline = json_get_number(json_object_get(readings[attempt->spec->baseline], "figures"),
                                      attempt->spec->measure.figure);
    json_t *variants = json_object();
    EACH(const PlacedVariant, placed, attempt->variants)
        if (readings[placed_index])
            json_object_set_new(variants, placed->variant->name,
                                add_reading(case_result, &case_result->results[placed_index],
                                            readings[placed_index], baseline));
    journal_write(
        attempt->journal, "round",
        json_pack("{si si so}", "case", case_result->position, "round", round, "variants", variants));
}

void score_round(Suite *suite, uint32_t round)
{
    EACH(CaseResult, case_result, suite->case_results)
        score_case(suite, case_result, round);
    for (guint i = 0; i < suite->attempt->variants->len; i++)
        g_clear_pointer(&suite->variants[i].readings, json_decref);
}
