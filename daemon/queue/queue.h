/* The queue: decides which job runs, has its executor run its stages, and moves it through its states. */
#pragma once

#include "daemon/executors/hold.h"
#include "daemon/executors/lifecycle.h"

typedef struct Queue Queue;

/* With `only_new`, jobs that are already queued are left for another daemon. */
Queue *queue_new(uv_loop_t *loop, Store *store, const Config *config, bool only_new, GError **error);
void queue_listen(Queue *queue, QueueListener *listener, void *data);
/* Stops the stages on this host and puts their jobs back. The queue frees itself once they are gone. */
void queue_close(Queue *queue);

/* Puts back the database and the state folder's other parts, if a job or a person has deleted them. */
void queue_mend_state(Queue *queue);

/* A job that is ready to be queued. */
typedef struct {
    Spec *spec;
    Submission *submission;
    char *dir; /* becomes the job's folder; may be NULL */
    Secrets *secrets;
    Submission *published; /* the submission without them */
} PendingJob;

/* Adds a job, or a sweep and then its members. Returns the first's id once all are on disk, or 0. */
int64_t queue_submit(Queue *queue, const GPtrArray *pending_jobs, int64_t owner, bool attached,
                     GError **error);
/* A running job becomes `cancelled` only when its processes are gone. A finished job is left as it is. */
bool queue_cancel(Queue *queue, int64_t job, GError **error);
/* Why the job is not running, or NULL. */
char *queue_explain(const Queue *queue, const JobStatus *status);

/* While it is paused, which lasts through restarts, running stages go on and no other starts. */
bool queue_pause(Queue *queue, bool paused, GError **error);
bool queue_is_paused(const Queue *queue);
int64_t queue_count_running(const Queue *queue);

/* `gpus` is from inventory_match(), or NULL for the cpu. */
Hold *queue_hold(Queue *queue, const GpuChoice *gpus, const char *holder, HoldListener *listener, void *data);
/* See hold_let_go() and hold_end(). */
void queue_release(Queue *queue, Hold *hold);
void queue_end_hold(Queue *queue, Hold *hold);
/* A device's lease in this daemon, or NULL. */
const Lease *queue_lease(const Queue *queue, const char *device);

/* What the database does not tell. */
typedef struct {
    bool is_paused, is_stalled;
    int64_t waiting_holds;
    int64_t kept_bytes; /* see gc_kept_bytes() */
} QueueHealth;

/* It also brings the database's counters up to date. */
QueueHealth queue_take_health(Queue *queue);
