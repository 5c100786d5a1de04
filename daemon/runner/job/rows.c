#include "daemon/runner/job/rows.h"

#include <math.h>

#include "daemon/runner/job/changes.h"
#include "daemon/stats/gate.h"
#include "schema/util/robust.h"

static bool lacks_figure(const Leg *leg)
{
    return leg_is_sound(leg) && leg->untimed && !streq(leg->untimed, "on request");
}

static bool declines_timing(const Leg *leg, const Leg *baseline)
{
    return leg_is_sound(leg) && leg_is_sound(baseline) && leg->untimed && !baseline->untimed;
}

/* The leg or its baseline, if that one's deciding metric was withdrawn. */
static const Leg *find_withdrawn(const Trial *trial, const Leg *leg)
{
    const Leg *baseline = trial_baseline(trial);
    if (!leg_is_sound(leg) || !leg_is_sound(baseline))
        return NULL;
    if (leg_why_withdrawn(leg, trial->run->spec->measure.metric))
        return leg;
    return leg_why_withdrawn(baseline, trial->run->spec->measure.metric) ? baseline : NULL;
}

static bool is_accepted(const Trial *trial, const Leg *leg)
{
    const GPtrArray *globs = leg->side->variant->accept;
    return gate_accepts(globs, trial->id->name, trial->id->benchmark) ||
           (trial->target && gate_accepts(globs, trial->target, trial->target));
}

/* Appends to `notes` what the counters have against the leg. */
static GateRow gate_row(const Trial *trial, const Leg *leg, json_t *notes)
{
    const Spec *spec = trial->run->spec;
    const Leg *baseline = trial_baseline(trial), *reference = &trial->legs[spec->reference];
    return (GateRow){
        .parity = leg->parity,
        .baseline_parity = leg == baseline ? PARITY_MISSING : baseline->parity,
        .reference_parity = reference == baseline ? PARITY_MISSING : reference->parity,
        .answer = leg->answer,
        .in_doubt = leg->in_doubt,
        .alone = leg == baseline,
        .accepted = is_accepted(trial, leg),
        .timed = leg_was_timed(leg),
        .unconfirmed = leg->conduct.gain_doubt != NULL,
        .undirected = trial->lacks_direction && gate_is_undirected(spec, &leg->estimate),
        .lacks_figure = (leg_is_sound(baseline) && lacks_figure(leg)) || declines_timing(leg, baseline) ||
                        find_withdrawn(trial, leg),
        .baseline_lacks_figure = leg_is_sound(leg) && lacks_figure(baseline),
        .counters = changes_judge(baseline, leg, notes),
        .speed = leg->estimate.rounds ? leg->estimate.gate : GATE_PASS,
    };
}

static char *describe_other(const Leg *other)
{
    static const char *const verbs[] = { [PARITY_MISSING] = "lacks this case",
                                         [PARITY_SKIPPED] = "skips it",
                                         [PARITY_ERROR] = "errs",
                                         [PARITY_FAILED] = "fails" };
    return g_strdup_printf("%s %s%s%s", other->side->variant->name, verbs[other->parity],
                           other->detail ? ": " : "", other->detail ? other->detail : "");
}

static char *describe(const Trial *trial, const Leg *leg)
{
    const Leg *baseline = trial_baseline(trial);
    if (!leg_is_sound(leg))
        return leg->detail ? g_strdup(leg->detail) : describe_other(leg);
    if (parity_is_absent(baseline->parity) && baseline->detail)
        return g_strdup_printf("%s (in %s)", baseline->detail, baseline->side->variant->name);
    if (!leg_is_sound(baseline))
        return describe_other(baseline);
    if (leg->side->check_failed)
        return g_strdup_printf("not timed: %s fails its check", leg->side->variant->name);
    const char *untimed = leg->untimed ? leg->untimed : baseline->untimed;
    if (untimed && !streq(untimed, "on request"))
        return g_strconcat("not timed: ", untimed, NULL);
    if (declines_timing(leg, baseline))
        return g_strdup_printf("not timed: only %s passes timed=False", leg->side->variant->name);
    const Leg *withdrawn = find_withdrawn(trial, leg);
    TimeMetric metric = trial->run->spec->measure.metric;
    if (withdrawn)
        return g_strdup_printf("%s has no %s: %s", withdrawn->side->variant->name, time_metric_names[metric],
                               leg_why_withdrawn(withdrawn, metric));
    return g_strdup(leg->detail);
}

static json_t *row_notes(const Trial *trial, const Leg *leg)
{
    const Leg *baseline = trial_baseline(trial), *reference = &trial->legs[trial->run->spec->reference];
    json_t *notes = json_copy(trial->notes);
    /* describe() speaks of the baseline only where the leg itself is sound. */
    const Leg *others[] = { leg_is_sound(leg) || leg == baseline ? NULL : baseline,
                            reference == baseline ? NULL : reference };
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        if (!others[i] || leg_is_sound(others[i]) ||
            (parity_is_absent(others[i]->parity) && others[i]->parity == leg->parity))
            continue;
        g_autofree char *text = describe_other(others[i]);
        if (others[i] == baseline && leg->answer == ANSWER_SAME)
            json_append_printf(notes, "%s gives the same answer", baseline->side->variant->name);
        else if (others[i]->parity == leg->parity && streq(others[i]->detail, leg->detail))
            json_append_printf(notes, "so does %s", others[i]->side->variant->name);
        else
            json_append_printf(notes, "%s", text);
    }
    return notes;
}

void findings_record(const Trial *trial)
{
    const Run *run = trial->run;
    const Leg *baseline = trial_baseline(trial);
    json_t *axes = json_object(), *rows = json_array();
    for (guint i = 0; i < trial->id->values->len; i++) {
        const CaseValue *value = &g_array_index(trial->id->values, CaseValue, i);
        json_set_text(axes, value->axis, value->text);
    }
    for (const Leg *leg = trial->legs; leg < trial->legs + run->sides->len; leg++) {
        if (!side_is_gated(leg->side))
            continue;
        g_autofree char *detail = describe(trial, leg);
        json_t *notes = row_notes(trial, leg);
        changes_note_device_time(baseline, leg, notes);
        GateRow facts = gate_row(trial, leg, notes);
        Parity shown =
            leg_is_sound(leg) && parity_is_absent(baseline->parity) ? baseline->parity : leg->parity;
        json_t *row = json_pack(
            "{ss ss ss? so so si}", "variant", leg->side->variant->name, "parity", parity_names[shown],
            "baseline_parity", leg == baseline ? NULL : parity_names[baseline->parity], "detail",
            json_text(detail), "notes", notes, "rounds", leg->round_ns[TIME_COMPLETED]->len);
        json_set_text(row, "gate", gate_names[gate_of_row(run->spec, &facts)]);
        const Estimate *estimate = &leg->estimate;
        bool inverted = trial->higher_is_better;
        if (estimate->rounds)
            json_object_update_new(row, verdict_describe(estimate, inverted));
        if (facts.undirected)
            json_set_text(row, "verdict", verdict_names[VERDICT_UNSURE]);
        json_t *more = json_pack("{sb so}", "accepted", facts.accepted, "changes",
                                 leg == baseline ? json_array() : changes_describe(baseline, leg));
        if (leg->device.estimate.rounds)
            json_object_set_new(more, "metrics",
                                json_pack("{so}", time_metric_names[TIME_DEVICE],
                                          verdict_describe(&leg->device.estimate, false)));
        if (leg->names || baseline->names)
            json_object_set_new(more, "trace",
                                json_pack("{sO? sO?}", "baseline", leg == baseline ? NULL : baseline->names,
                                          "value", leg->names));
        json_object_update_new(more,
                               json_pack("{sO* sO* ss* ss*}", "environment", run->site, "best", trial->best,
                                         "target", trial->target, "better", inverted ? "higher" : NULL));
        json_object_set_new(row, "more", more);
        const char *advice = estimate->rounds ? leg->advice : NULL;
        if (advice && detail)
            json_append_printf(notes, "%s", advice);
        else if (advice)
            json_set_text(row, "detail", advice);
        json_array_append_new(rows, row);
    }
    journal_write(run->journal, "case",
                  json_pack("{si ss ss so so}", "case", trial->position, "name", trial->id->name, "benchmark",
                            trial->id->benchmark, "axes", axes, "rows", rows));
}

static void add_figures(json_t *metrics, const Leg *leg)
{
    const char *name;
    json_t *rounds;
    json_object_foreach(leg->figures, name, rounds) {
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

void findings_record_values(const Trial *trial)
{
    for (const Leg *leg = trial->legs; leg < trial->legs + trial->run->sides->len; leg++) {
        if (!leg_was_timed(leg))
            continue;
        json_t *metrics = json_object();
        add_figures(metrics, leg);
        for (TimeMetric metric = 0; !spec_is_harness(trial->run->spec) && metric < TIME_N_METRICS; metric++)
            if (leg->round_ns[metric]->len)
                json_object_set_new(metrics, time_metric_names[metric],
                                    json_finite(leg_median_ns(leg, metric)));
        json_object_update(metrics, leg->counters);
        journal_write(trial->run->journal, "values",
                      json_pack("{si ss ss* so sO}", "case", trial->position, "variant",
                                leg->side->variant->name, "device",
                                trial->run->site ? leg->side->device : NULL, "metrics", metrics, "units",
                                leg->units));
    }
}

void findings_record_coverage(const Run *run)
{
    json_t *coverage = json_array(), *names, *present;
    EACH(const Side, side, run->sides) {
        const char *group, *name;
        json_object_foreach(side->coverable, group, names) {
            json_t *gaps = json_array();
            json_object_foreach(names, name, present)
                if (!json_object_get(json_object_get(side->covered, group), name))
                    json_array_append_new(gaps, json_string(name));
            json_array_append_new(coverage,
                                  json_pack("{ss ss sI so}", "variant", side->variant->name, "group", group,
                                            "total", (json_int_t)json_object_size(names), "gaps", gaps));
        }
    }
    run_record_finding(run, "coverage", coverage);
}

void findings_record_gate(const Run *run, const GPtrArray *trials, size_t throttled_rounds)
{
    const Side *baseline = run_side(run, run->spec->baseline);
    GateTally tally = { 0 };
    EACH(const Side, side, run->sides) {
        if (!side_is_gated(side))
            continue;
        if (run->spec->check)
            gate_add_check(&tally, !side->check_failed, side != baseline && baseline->check_failed);
        EACH(const Trial, trial, trials) {
            g_autoptr(json_t) unused = json_array();
            GateRow row = gate_row(trial, &trial->legs[side_index], unused);
            gate_add_row(&tally, run->spec, &row);
        }
    }
    gate_add_throttled(&tally, run->spec, throttled_rounds);
    json_t *reasons = json_array();
    Gate gate = gate_decide(&tally, run->spec, reasons);
    json_t *share = gate_describe_share(&tally);
    json_object_set(share, "unmatched", run->unmatched);
    journal_write(run->journal, "gate",
                  json_pack("{ss so so}", "gate", gate_names[gate], "reasons", reasons, "tally", share));
}
