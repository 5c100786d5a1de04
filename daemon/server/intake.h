/* Checks a submission, and completes the folder that will be its job's. This is slow, so it is for
 * errands. */
#pragma once

#include "daemon/queue/queue.h"

typedef struct {
    const Config *config;
    Submission *submission;
    char *dir;        /* has the uploads; or NULL */
    char *source_dir; /* an earlier job's or a schedule's, whose files and packs it shares; or NULL */
    bool is_guest;    /* the submitter is not the daemon's user */
} Intake;

/* Also removes the folder, unless it has become a job's. */
void intake_clear(Intake *intake);

/* Makes a staging folder, unless `*dir` is one already. */
bool intake_make_dir(const Config *config, char **dir, GError **error);
/* Pending jobs: the job, or a sweep and then its members. Freeing them removes the folders that no job took.
 */
GPtrArray *intake_job(Intake *intake, GError **error);
/* One pending job, whose refs are not pinned. It is on disk. */
GPtrArray *intake_schedule(Intake *intake, GError **error);

/* Puts the folders of intake_job() on disk, each where its executor can see it. */
bool intake_place(const Config *config, const GPtrArray *pending_jobs, GError **error);
/* The lane for that, and for freeing them afterwards: an executor's name, or NULL. This does not block. */
const char *intake_lane(const GPtrArray *pending_jobs);
