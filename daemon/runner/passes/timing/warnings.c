#include "daemon/runner/passes/timing/warnings.h"

#include <math.h>

#include "daemon/stats/shape.h"

static void note_result(CaseResult *case_result, const VariantResult *result)
{
    const char *name = result->placed->variant->name;
    if (lumps_period(&result->conduct.found))
        case_result_note(case_result,
                         "%s has rare slow calls, about one in %.0f, so the times are means of long runs",
                         name, lumps_period(&result->conduct.found));
    double growth = shape_offset(doubles(result->growths), result->growths->len);
    if (growth)
        case_result_note(case_result,
                         "%s drifts within a process: its last calls take %.2f times as long as its first",
                         name, growth);

    /* The machine's own moods cancel in a ratio, so they matter only to a time that stands alone or is
     * unsettled. */
    g_autofree double *logs = g_new(double, result->round_ns[TIME_COMPLETED]->len);
    size_t rounds = result->round_ns[TIME_COMPLETED]->len;
    for (size_t i = 0; i < rounds; i++)
        logs[i] = log(doubles(result->round_ns[TIME_COMPLETED])[i]);
    bool exposed = result->placed->gated && result->estimate.verdict == VERDICT_UNSURE;
    double drift = shape_drift(doubles(result->log_ratios), result->log_ratios->len);
    double humps = shape_two_humps(doubles(result->log_ratios), result->log_ratios->len);
    if (exposed && !drift)
        drift = shape_drift(logs, rounds);
    if (exposed && !humps)
        humps = shape_two_humps(logs, rounds);
    if (drift)
        case_result_note(case_result, "%s drifts over the job: the last rounds are %.2f times the first",
                         name, drift);
    else if (humps)
        case_result_note(case_result,
                         "%s has two-humped timings: some processes run %.2f times as long as others", name,
                         humps);
}

void warnings_note(CaseResult *case_result)
{
    EACH_RESULT(result, case_result)
        if (result_was_timed(result))
            note_result(case_result, result);
}
