#include "daemon/executors/lifecycle.h"

#include <inttypes.h>

void lifecycle_announce(const QueueContext *context, const Job *job, const char *text)
{
    Job sweep;
    if (!context->listener)
        return;
    context->listener(context->listener_data, job->id, job->state, text);
    /* Those who wait for a sweep hear of its members. */
    if (!job->parent || !jobs_get(context->store, job->parent, &sweep, NULL))
        return;
    g_autofree char *line =
        g_strdup_printf("%s (job %" PRId64 ")", text ? text : job_state_names[job->state], job->id);
    lifecycle_announce(context, &sweep, job_state_is_final(sweep.state) ? NULL : line);
}

bool lifecycle_move(const QueueContext *context, Job *job, Move move, GError **error)
{
    if (!jobs_move(context->store, job, &move, error))
        return false;
    if (!context->config->quiet)
        daemon_log("job %" PRId64 " is %s%s%s", job->id, job_state_names[job->state], move.reason ? ": " : "",
                   move.reason ? move.reason : "");
    lifecycle_announce(context, job, job_state_is_final(job->state) ? NULL : move.reason);
    return true;
}
