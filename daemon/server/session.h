/* What the files that answer requests share. A handler either ends its request now or later, or returns false
 * with the error to reply. */
#pragma once

#include "daemon/gpu/inventory.h"
#include "daemon/queue/queue.h"
#include "daemon/queue/scheduler.h"
#include "daemon/server/archive_writer.h"
#include "daemon/server/connection.h"

typedef struct Server {
    uv_pipe_t listener;
    const Config *config;
    Store *store;
    Queue *queue;
    Scheduler *scheduler;
    GPtrArray *sessions;
    guint max_sessions;
    Inventory *inventory; /* for `metrics`; NULL until they are asked for */
} Server;

typedef struct {
    Server *server; /* valid while the connection is open */
    const Config *config;
    Connection *connection;
    char *staging_dir; /* what has been uploaded for the next submission */
    int64_t staged_bytes, staged_files;
    int64_t awaited_job; /* of the current `wait` or `cancel` */
    bool wants_progress;
    Hold *hold;                    /* released when the connection closes */
    char *debug_dir;               /* removed then too; or NULL */
    GArray *dependent_jobs;        /* cancelled when the connection closes */
    ArchiveWriter *archive_writer; /* the jobs that `pack` is giving; or NULL */
} Session;

typedef bool Handler(Session *session, json_t *request, GError **error);

Handler uploads_missing, uploads_add;
Handler submit_job, submit_schedule, submit_import;
Handler control_status, control_wait, control_cancel, control_submission;
Handler logs_log, logs_timeline, logs_outputs, logs_artifacts;
Handler devices_list, devices_hold, devices_release;
Handler metrics_scrape;
Handler debug_open;
Handler query_report, query_results, query_compare, query_documents, query_history, query_stamps, query_last;
Handler archives_list, archives_pack, archives_unpack;
Handler control_annotate, control_rename;
Handler judging_ends, judging_step, judging_outcome, judging_measured;
Handler upkeep_pause, upkeep_gc, upkeep_backup;
Handler schedule_list, schedule_remove, schedule_trigger, schedule_get_run, schedule_retime, schedule_end_run;

QueueListener control_on_job_event;

/* A request that needs an errand. */
typedef struct Chore {
    /* Off the loop, so it leaves the server alone. It sets `reply`, unless there is a `finish`. */
    bool (*run)(struct Chore *chore, GError **error);
    /* On the loop, unless `run` failed or the client has gone. It sets `reply`, or ends the request in
     * another way. May be NULL. */
    bool (*finish)(struct Chore *chore, GError **error);
    Session *session;
    json_t *request, *reply;
    Job job;    /* that it is about, if any */
    void *data; /* goes with the chore */
    GDestroyNotify free_data;
    GError *error;
} Chore;

/* For the folder of a job, `lane` is its executor's name. NULL is the usual one. */
void session_start_chore(Session *session, json_t *request, const char *lane, Chore chore);
/* Removes what has been uploaded. */
void session_discard_staging(Session *session);
/* Removes the folder that debug_open() made, if any. */
void debug_close(Session *session);
/* Queues for a device, and replies once the session holds it. NULL `gpus` is the cpu. */
void devices_claim(Session *session, const GpuChoice *gpus, const char *holder);
/* Refuses a session that has done so already. */
bool devices_may_claim(const Session *session, GError **error);
/* A chore's `run`, which leaves an Inventory as its data. */
bool devices_take_inventory(Chore *chore, GError **error);
/* The job that the request names. */
bool session_find_job(const Session *session, const json_t *request, Job *job, GError **error);

/* Whether the client may act on what belongs to `owner`: only that user and the daemon's own may. */
bool session_may_touch(const Session *session, int64_t owner, const char *what, GError **error);
/* Stores a schedule whose files have been gathered, and returns the reply. */
json_t *schedule_install(Session *session, const PendingJob *pending_job, GError **error);
/* If a submission is for a run, requires that the run has no job yet, and makes the job its schedule's
 * owner's. */
bool schedule_claim_run(Session *session, int64_t run, int64_t *owner, GError **error);
