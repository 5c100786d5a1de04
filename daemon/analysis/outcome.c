#include "daemon/analysis/outcome.h"

#include <inttypes.h>

static bool ran_no_case(const Report *job)
{
    EACH(const ReportRow, row, job->cases)
        if (!parity_is_absent(row->parity) && row->parity != PARITY_ERROR)
            return false;
    return job->cases->len > 0;
}

/* Whether its gate is incomplete only because it has nothing to go on: no check, no parity and no time. */
static bool lacks_evidence(const Report *job)
{
    EACH(const ReportVariant, variant, job->variants)
        if (variant->check)
            return false;
    EACH(const ReportRow, row, job->cases)
        if (row->gate != GATE_PASS || row->rounds || row->parity == PARITY_PASSED ||
            row->parity == PARITY_FAILED)
            return false;
    return job->gate == GATE_INCOMPLETE;
}

/* The job, or the first of a sweep's, that measured nothing; or NULL. */
static const Report *find_empty(const Report *report)
{
    if (report->jobs->len == 0)
        return report->state != JOB_DONE || ran_no_case(report) || lacks_evidence(report) ? report : NULL;
    EACH(const Report, member, report->jobs)
        if (find_empty(member))
            return member;
    return NULL;
}

RunEnding *outcome_decide(const Report *report)
{
    static const RunOutcome outcomes[] = { [GATE_PASS] = RUN_PASS,
                                           [GATE_INCOMPLETE] = RUN_INCOMPLETE,
                                           [GATE_FAIL] = RUN_REGRESSION,
                                           [GATE_NONE] = RUN_INCOMPLETE };
    const char *reason = report->reasons->len ? report->reasons->pdata[0] : NULL;
    const Report *empty = find_empty(report);
    RunEnding *ending = run_ending_new();
    if (!empty) {
        *ending = (RunEnding){ outcomes[report->gate], g_strdup(reason) };
        return ending;
    }
    if (empty->error)
        reason = empty->error->message;
    *ending = (RunEnding){ RUN_FAILURE, g_strdup_printf("job %" PRId64 " measured nothing: %s", empty->job,
                                                        reason ? reason : job_state_names[empty->state]) };
    return ending;
}
