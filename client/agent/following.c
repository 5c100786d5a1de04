#include "client/agent/following.h"

#include "client/lib/submission.h"

Edition *following_read(Link *link, const ScheduledRun *run, const Spec *added, GError **error)
{
    g_autoptr(Edition) edition = edition_open(run->submission, run->schedule, error);
    if (!edition)
        return NULL;
    /* A commit cannot put its schedule ahead of other people's jobs. */
    if (edition->spec->priority > added->priority)
        edition->submission->priority = added->priority;
    const Retiming retiming = { run->schedule, run->submission->added, (char *)edition->spec->schedule.cron,
                                (char *)edition->spec->schedule.timezone };
    json_t *request = retiming_to_json(&retiming);
    json_set_text(request, "op", "retime");
    return link_tell(link, request, error) ? g_steal_pointer(&edition) : NULL;
}

Spec *following_recall(Link *link, const ScheduledRun *run)
{
    g_autoptr(Submission) latest = run->latest_job ? submission_fetch(link, run->latest_job, NULL) : NULL;
    return latest && latest->added == run->submission->added ? spec_load(latest, NULL) : NULL;
}
