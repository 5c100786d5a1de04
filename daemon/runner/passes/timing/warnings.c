#include "daemon/runner/passes/timing/warnings.h"

#include <math.h>

#include "daemon/stats/shape.h"
#include "schema/util/text.h"

static const double *values(const GArray *array)
{
    return (const double *)(void *)array->data;
}

static void note_leg(Trial *trial, const Leg *leg)
{
    const char *name = leg->side->variant->name;
    if (leg->first_call_ns > 100e6 && leg->first_call_ns > 10 * leg->call_ns) {
        g_autofree char *first = text_duration(leg->first_call_ns);
        trial_note(trial, "%s has a slow first call (%s), which is not timed", name, first);
    }
    if (lumps_period(&leg->conduct.found))
        trial_note(trial, "%s has rare slow calls, about one in %.0f, so the times are means of long runs",
                   name, lumps_period(&leg->conduct.found));
    double growth = shape_offset(values(leg->growths), leg->growths->len);
    if (growth)
        trial_note(trial, "%s drifts within a process: its last calls take %.2f times as long as its first",
                   name, growth);

    /* The machine's own moods cancel in a ratio, so they matter only to a time that stands alone or is
     * unsettled. */
    g_autofree double *logs = g_new(double, leg->round_ns[TIME_COMPLETED]->len);
    size_t rounds = leg->round_ns[TIME_COMPLETED]->len;
    for (size_t i = 0; i < rounds; i++)
        logs[i] = log(values(leg->round_ns[TIME_COMPLETED])[i]);
    bool exposed = side_is_gated(leg->side) && leg->estimate.verdict == VERDICT_UNSURE;
    double drift = shape_drift(values(leg->log_ratios), leg->log_ratios->len);
    double humps = shape_two_humps(values(leg->log_ratios), leg->log_ratios->len);
    drift = drift || !exposed ? drift : shape_drift(logs, rounds);
    humps = humps || !exposed ? humps : shape_two_humps(logs, rounds);
    if (drift)
        trial_note(trial, "%s drifts over the job: the last rounds are %.2f times the first", name, drift);
    else if (humps)
        trial_note(trial, "%s has two-humped timings: some processes run %.2f times as long as others", name,
                   humps);
}

void oddities_note(Trial *trial)
{
    for (const Leg *leg = trial->legs; leg < trial->legs + trial->run->sides->len; leg++)
        if (leg_was_timed(leg))
            note_leg(trial, leg);
}
