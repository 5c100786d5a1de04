/* Checks a submission, and completes the folder that will be its job's. This is slow, so it runs in the
 * thread pool. */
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
/* Pending jobs, on disk: the job, or a sweep and then its members. Freeing them removes the folders that no
 * job took. */
GPtrArray *intake_job(Intake *intake, GError **error);
/* One pending job, whose refs are not pinned. */
GPtrArray *intake_schedule(Intake *intake, GError **error);
