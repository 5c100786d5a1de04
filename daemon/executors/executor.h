/* Executors: the places where jobs run. The queue decides when a job's stage, its build or its measurement,
 * starts, and what follows from how it ended. An executor's kind does the rest.
 *
 * To add a kind, define an ExecutorKind and name it in kinds.c. Its functions are called on the loop, and so
 * must leave the job's folder to errands. Those marked "optional" may be NULL. */
#pragma once

#include "daemon/executors/errand.h"
#include "daemon/executors/leases.h"
#include "daemon/executors/lifecycle.h"
#include "schema/spec/field.h"

typedef enum { STAGE_RUNNING, STAGE_DONE, STAGE_FAILED, STAGE_CANCELLED, STAGE_INTERRUPTED } StageState;

typedef struct {
    const QueueContext *context;
    const Config *config;
    const ExecutorKind *kind; /* NULL if nothing was started for it */
    void *self;               /* what the kind's `open` returned */
    Job job;                  /* its state says which stage this is */
    Lease *lease;             /* of a measurement on this host */
    bool is_preparing;        /* the command before that lease is running */

    /* The kind sets these. */
    void *own;
    bool busy;    /* a build is loading the CPUs, or a measurement needs them quiet */
    bool blocked; /* it waits for its executor's folder, and other executors' jobs may pass it */
    bool idle;    /* nothing of it is running, nor will be while the queue is paused */

    StageState state;
    Failure *failure; /* its message also says why a stage was cancelled or interrupted */
    Errand *errand;
    char *log; /* the end of the job's; the errand's, while there is one */
} Stage;

struct ExecutorKind {
    const char *name; /* its key in the config */
    /* It measures on devices of its own, and goes on while there is no daemon. Its `start` is given a job
     * that an earlier daemon left with it, or one that is waiting, which a Follower moves to measuring. Its
     * jobs are built by this host's kind, unless the executor `builds_there`. */
    bool is_remote;

    /* Reads an executor's settings. Without it, the config cannot name this kind. */
    bool (*configure)(Executor *executor, const Fields *fields, const Node *settings, GError **error);
    /* Optional, and called off the loop. Moves a new job's folder to where the executor can see it, and
     * leaves a link in its place. */
    bool (*place)(const Executor *executor, const char *dir, GError **error);

    /* Returns the `self` that serves all executors of the kind. */
    void *(*open)(const QueueContext *context);
    /* Optional. Sets `*clear` once nothing is left on this host of an earlier daemon's stages; until then it
     * is asked again, and no stage starts here. `interrupted` says that the database shows one. */
    bool (*recover)(void *self, bool interrupted, bool *clear, GError **error);
    /* Comes before the `release` of remote stages that have not ended. */
    void (*close)(void *self);

    /* Sooner or later calls stage_end(): on this host, only once none of the stage's processes is left. */
    void (*start)(Stage *stage);
    /* Optional. Called at each of the queue's passes for a stage on this host. An error stalls the queue. */
    bool (*advance)(Stage *stage, GError **error);
    /* Optional. Stops a build while a job is timed, or lets it go on. */
    void (*suspend)(Stage *stage, bool suspended);
    /* Asks for it to end soon. */
    void (*cancel)(Stage *stage);
    /* What it waits for, or NULL. */
    char *(*explain)(const Stage *stage);
    /* Frees `own`. */
    void (*release)(Stage *stage);
};

/* The kinds of matrixd, ending with NULL. */
extern const ExecutorKind *const executor_kinds[];

/* Reads the config's `executors`. The first of `kinds` is this host's. */
bool executors_configure(Config *config, const ExecutorKind *const *kinds, GError **error);

/* Takes `lease`, which may be NULL. */
Stage *stage_new(const QueueContext *context, const Job *job, Lease *lease);
void stage_free(void *stage);
/* Copies `failure`, which may be NULL for a stage that is done or cancelled. */
void stage_end(Stage *stage, StageState state, const Failure *failure);
void stage_end_with(Stage *stage, StageState state, const char *message);
/* A kind that is given leases asks this at each pass, and uses the device only once it is true. If the lease
 * cannot be made ready, it ends the stage. */
bool stage_prepare_lease(Stage *stage);
/* For a running stage whose job is to be cancelled. */
void stage_cancel(Stage *stage);
/* Fetches `log`. Returns whether that is over, or has stalled; if not, the queue is woken. */
bool stage_fetch_log(Stage *stage);
