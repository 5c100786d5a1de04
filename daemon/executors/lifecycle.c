#include "daemon/executors/lifecycle.h"

#include <inttypes.h>

void lifecycle_announce(const Lifecycle *lifecycle, const Job *job, const char *text)
{
    Job sweep;
    if (!lifecycle->listener)
        return;
    lifecycle->listener(lifecycle->data, job->id, job->state, text);
    /* Those who wait for a sweep hear of its members. */
    if (!job->parent || !jobs_get(lifecycle->store, job->parent, &sweep, NULL))
        return;
    g_autofree char *line =
        g_strdup_printf("%s (job %" PRId64 ")", text ? text : job_state_names[job->state], job->id);
    lifecycle_announce(lifecycle, &sweep, job_state_is_final(sweep.state) ? NULL : line);
}

bool lifecycle_move(const Lifecycle *lifecycle, Job *job, Move change, GError **error)
{
    if (!jobs_move(lifecycle->store, job, &change, error) || !jobs_get(lifecycle->store, job->id, job, error))
        return false;
    if (!lifecycle->config->quiet)
        daemon_log("job %" PRId64 " is %s%s%s", job->id, job_state_names[job->state],
                   change.reason ? ": " : "", change.reason ? change.reason : "");
    lifecycle_announce(lifecycle, job, job_state_is_final(job->state) ? NULL : change.reason);
    return true;
}

bool lifecycle_fail(const Lifecycle *lifecycle, Job *job, const char *message, const char *log,
                    GError **error)
{
    g_autoptr(json_t) failure = json_pack("{so ss*}", "message", json_text(message), "log", log);
    return lifecycle_move(lifecycle, job, (Move){ .to = JOB_FAILED, .reason = message, .error = failure },
                          error);
}

void lifecycle_relay(const Lifecycle *lifecycle, const Job *job, const json_t *records)
{
    for (size_t i = 0; i < json_array_size(records); i++)
        if (streq(json_get_text(json_array_get(records, i), "type"), "progress"))
            lifecycle_announce(lifecycle, job, json_get_text(json_array_get(records, i), "text"));
}
