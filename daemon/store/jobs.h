/* Jobs as rows: adding them, moving them from state to state, and finding them. */
#pragma once

#include "daemon/store/store.h"
#include "schema/report.h"
#include "schema/secrets/secrets.h"
#include "schema/spec/spec.h"

typedef struct {
    int64_t id; /* 0 for no job */
    JobState state;
    int64_t seed, attempt, interruptions, journal_offset;
    int64_t members;      /* of a sweep */
    int64_t parent;       /* the sweep that it is a member of, or 0 */
    const char *executor; /* interned; NULL for this host */
    bool cancel_requested, scheduled;
} Job;

typedef struct {
    JobState state;
    int64_t after;         /* only ids above this */
    bool scheduled, local; /* only such jobs */
} JobFilter;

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
    const json_t *error; /* of a failed job */
    bool interrupted;    /* counts towards giving up */
} Move;

/* Returns the id once the job is on disk, or 0. */
int64_t jobs_add(Store *store, const NewJob *job, GError **error);
/* Refuses a move that the lifecycle does not have. Going back to the queue forgets the attempt's results. */
bool jobs_move(Store *store, const Job *job, const Move *move, GError **error);
bool jobs_request_cancel(Store *store, int64_t id, GError **error);

bool jobs_get(Store *store, int64_t id, Job *job, GError **error);
/* The id that `reference` means: a number, or a name for its latest job. 0 on failure. */
int64_t jobs_resolve(Store *store, const json_t *reference, GError **error);
/* The job whose turn is next. Never a sweep, which has no turn of its own. */
bool jobs_next(Store *store, const JobFilter *filter, Job *job, GError **error);
/* The jobs with ids above `after` that wait for a device of this host, in the order of their turns: {id,
 * gpus, schedule}. */
json_t *jobs_waiting(Store *store, int64_t after, bool scheduled_first, GError **error);
/* Sets a member of the job's report to an object. */
bool jobs_annotate(Store *store, int64_t id, const char *member, const json_t *value, GError **error);
/* The pin that a `last` request asks for, or JSON's null. `model` is the GPU's, or NULL. */
json_t *jobs_last_pin(Store *store, const json_t *request, const char *model, GError **error);
/* Asks for every unfinished job that depends on a client to be cancelled. */
bool jobs_abandon_attached(Store *store, GError **error);
/* {id, started_at}, with the id as text. */
json_t *jobs_unfinished(Store *store, GError **error);
/* The set of commits that a job needs for a working tree which it has measured, or may yet. */
json_t *jobs_snapshots(Store *store, GError **error);
/* The highest id, or 0. -1 on failure. */
int64_t jobs_last_id(Store *store, GError **error);
/* As it may be published: see vault_open(). */
Submission *jobs_submission(Store *store, int64_t id, GError **error);

JobStatus *jobs_get_status(Store *store, int64_t id, GError **error);
json_t *jobs_status(Store *store, int64_t id, GError **error);
/* The unfinished jobs in the order they will run, then the latest `finished` others. */
json_t *jobs_list(Store *store, int64_t finished, GError **error);
/* New jobs get ids above `last`. */
bool jobs_skip_ids(Store *store, int64_t last, GError **error);
