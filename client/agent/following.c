#include "client/agent/following.h"

#include "client/lib/submission.h"

CommittedSpec *following_read(Link *link, const ScheduledRun *run, const Spec *added, GError **error)
{
    g_autoptr(CommittedSpec) committed = committed_spec_open(run->submission, run->schedule, error);
    if (!committed)
        return NULL;
    /* A commit cannot put its schedule ahead of other people's jobs. */
    if (committed->spec->priority > added->priority)
        committed->submission->priority = added->priority;
    const Retiming retiming = { run->schedule, run->submission->added, (char *)committed->spec->schedule.cron,
                                (char *)committed->spec->schedule.timezone };
    json_t *request = retiming_to_json(&retiming);
    json_set_text(request, "op", "retime");
    return link_tell(link, request, error) ? g_steal_pointer(&committed) : NULL;
}

Spec *following_recall(Link *link, const ScheduledRun *run)
{
    g_autoptr(Submission) latest = run->latest_job ? submission_fetch(link, run->latest_job, NULL) : NULL;
    return latest && latest->added == run->submission->added ? spec_load(latest, NULL) : NULL;
}
