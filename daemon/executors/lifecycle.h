/* Moves jobs from state to state, and tells the log and whoever waits for them. */
#pragma once

#include "daemon/config.h"
#include "daemon/store/jobs.h"

/* Called when a job changes state, and for each line of its progress. `text` may be NULL. */
typedef void QueueListener(void *data, int64_t job, JobState state, const char *text);

typedef struct {
    Store *store;
    const Config *config;
    QueueListener *listener; /* may be NULL */
    void *data;
} Lifecycle;

/* Stores the move, brings `job` up to date, and announces it. */
bool lifecycle_move(const Lifecycle *lifecycle, Job *job, Move change, GError **error);
/* `log` is the end of the job's, or NULL. */
bool lifecycle_fail(const Lifecycle *lifecycle, Job *job, const char *message, const char *log,
                    GError **error);
void lifecycle_announce(const Lifecycle *lifecycle, const Job *job, const char *text);
/* Announces the progress among a journal's records. */
void lifecycle_relay(const Lifecycle *lifecycle, const Job *job, const json_t *records);
