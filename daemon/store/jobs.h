/* Jobs as rows: adding them, moving them from state to state, and finding them. */
#pragma once

#include "daemon/store/store.h"
#include "schema/report.h"
#include "schema/secrets/secrets.h"
#include "schema/spec/spec.h"
#include "schema/submission.h"

typedef struct {
    int64_t id; /* 0 for no job */
    JobState state;
    int64_t priority, seed, attempt, interruptions, journal_offset;
    int64_t owner;
    int64_t started_at;   /* in Unix time, or 0 */
    int64_t members;      /* of a sweep */
    int64_t parent;       /* the sweep that it is a member of, or 0 */
    const char *executor; /* interned; NULL for this host */
    bool cancel_requested, scheduled, backfill;
} Job;

#define WAITING_JOB(X) X(INT, id) X(BOOL, scheduled) X(BOOL, backfill) X(RECORD, gpus, GpuChoice, gpu_choice)
DECLARE_RECORD(WaitingJob, waiting_job, WAITING_JOB)

typedef struct NewJob {
    const Spec *spec;
    const Submission *submission; /* as it may be published */
    int64_t owner, seed;
    bool attached; /* its client's going cancels it */
    /* Called with the new id before it is committed. If it fails, there is no job. */
    bool (*place)(int64_t id, void *data, GError **error);
    void *data;
    const struct NewJob *members; /* of a sweep */
    size_t member_count;
    const Secrets *secrets; /* to mask in what is taken from `spec`; may be NULL */
} NewJob;

typedef struct {
    JobState to;
    const char *reason;
    const Failure *error; /* of a failed job */
    bool interrupted;     /* counts towards giving up */
} Move;

/* Returns the id once the job is on disk, or 0. */
int64_t jobs_add(Store *store, const NewJob *job, GError **error);
/* Refuses a move that the lifecycle does not have, and otherwise brings `job` up to date. Going back to the
 * queue forgets the attempt's results. */
bool jobs_move(Store *store, Job *job, const Move *move, GError **error);
bool jobs_request_cancel(Store *store, int64_t id, GError **error);
/* Asks for every unfinished job that depends on a client to be cancelled. */
bool jobs_abandon_attached(Store *store, GError **error);
/* Sets a member of the job's report to an object. */
bool jobs_annotate(Store *store, int64_t id, const char *member, const json_t *value, GError **error);
/* New jobs get ids above `last`. */
bool jobs_skip_ids(Store *store, int64_t last, GError **error);

bool jobs_get(Store *store, int64_t id, Job *job, GError **error);
/* The id that `reference` means: a number, or a name for its latest job, which is a backfill's only if it has
 * no other. 0 on failure. */
int64_t jobs_resolve(Store *store, const json_t *reference, GError **error);
/* The highest id, or 0. -1 on failure. */
int64_t jobs_last_id(Store *store, GError **error);
/* As it may be published: see vault_open(). */
Submission *jobs_submission(Store *store, int64_t id, GError **error);
/* Reads a stored one. Earlier releases did not check all its members, and it removes those that do not fit.
 */
Submission *jobs_read_submission(json_t *stored, GError **error);

/* These two look at ids above `after`, and never give a sweep, which has no turn of its own. */

/* The queued job whose turn is next, among the scheduled ones if so asked. It passes over the jobs of the
 * executors that `except` names. */
bool jobs_next(Store *store, int64_t after, bool scheduled, const GPtrArray *except, Job *job,
               GError **error);
/* The WaitingJobs of this host and of the executors that `also` names, in the order of their turns. */
GPtrArray *jobs_waiting(Store *store, int64_t after, bool scheduled_first, const GPtrArray *also,
                        GError **error);

/* The Jobs that have not ended, by id. */
GPtrArray *jobs_unfinished(Store *store, GError **error);
/* The commits that a job needs for a working tree which it has measured, or may yet. */
GPtrArray *jobs_snapshots(Store *store, GError **error);
/* The pin that a `last` request asks for, or JSON's null. `model` is the GPU's, or NULL. */
json_t *jobs_last_pin(Store *store, const json_t *request, const char *model, GError **error);

JobStatus *jobs_get_status(Store *store, int64_t id, GError **error);
/* The JobStatus of the unfinished jobs in the order they will run, then of the latest `finished` others. */
GPtrArray *jobs_list(Store *store, int64_t finished, GError **error);
