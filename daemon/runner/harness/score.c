#include "daemon/runner/harness/score.h"

#include <math.h>

#include "schema/util/text.h"

/* The leg's reading, if the round gave it a usable one. */
static json_t *accept_reading(const Suite *suite, Trial *trial, Leg *leg, uint32_t round)
{
    const SuiteSide *side = &suite->sides[leg->side->position];
    json_t *reading = json_object_get(side->readings, trial->id->name);
    Parity parity =
        reading ? (Parity)text_index(json_get_text(reading, "parity"), parity_names) : PARITY_ERROR;
    const char *metric = suite->run->spec->measure.figure;
    if (parity == PARITY_ERROR || parity == PARITY_FAILED) {
        const char *cause = side->problem ? side->problem
                            : reading     ? json_get_text_or(reading, "detail", "it failed")
                                          : "the harness left it out";
        g_autofree char *detail = g_strdup_printf("in round %u, %s", round, cause);
        leg_set(leg, parity, detail);
        return NULL;
    }
    if (parity != PARITY_SKIPPED && json_get_number(json_object_get(reading, "figures"), metric) > 0)
        return reading;
    /* nvbench, for one, skips a case whose first call happens to be quick. */
    trial_note(trial, "some rounds were left out, in which %s skipped it or gave no %s",
               leg->side->variant->name, metric);
    return NULL;
}

/* Returns the round's samples, for the journal. */
static json_t *add_reading(const Trial *trial, Leg *leg, json_t *reading, double baseline)
{
    const Spec *spec = leg->side->run->spec;
    json_t *figures = json_object_get(reading, "figures"), *samples = json_object(), *figure;
    double value = json_get_number(figures, spec->measure.figure);
    g_array_append_val(leg->round_ns[TIME_COMPLETED], value);
    const char *name;
    json_object_foreach(figures, name, figure) {
        json_array_append(json_ensure_array(leg->figures, name), figure);
        if (json_is_number(figure) && (streq(name, spec->measure.figure) || streq(name, "time_ns")))
            json_object_set_new(samples, name, json_pack("[O]", figure));
    }
    json_object_update_missing(leg->units, json_object_get(reading, "units"));
    if (spec->measure.better)
        json_set_text(json_object_get(leg->units, spec->measure.figure), "better", spec->measure.better);
    if (leg->side->position != spec->baseline) {
        double log_ratio = (log(value) - log(baseline)) * (trial->higher_is_better ? -1 : 1);
        g_array_append_val(leg->log_ratios, log_ratio);
    }
    return json_pack("{si so}", "calls", 1, "samples", samples);
}

static void score_trial(const Suite *suite, Trial *trial, uint32_t round)
{
    const Run *run = suite->run;
    json_t *readings[SPEC_MAX_VARIANTS] = { 0 };
    for (guint i = 0; i < run->sides->len; i++)
        if (trial->legs[i].open)
            readings[i] = accept_reading(suite, trial, &trial->legs[i], round);
    if (!readings[run->spec->baseline])
        return;
    double baseline =
        json_get_number(json_object_get(readings[run->spec->baseline], "figures"), run->spec->measure.figure);
    json_t *variants = json_object();
    EACH(const Side, side, run->sides)
        if (readings[side_index])
            json_object_set_new(variants, side->variant->name,
                                add_reading(trial, &trial->legs[side_index], readings[side_index], baseline));
    journal_write(run->journal, "round",
                  json_pack("{si si so}", "case", trial->position, "round", round, "variants", variants));
}

void score_round(Suite *suite, uint32_t round)
{
    EACH(Trial, trial, suite->trials)
        score_trial(suite, trial, round);
    for (guint i = 0; i < suite->run->sides->len; i++)
        g_clear_pointer(&suite->sides[i].readings, json_decref);
}
