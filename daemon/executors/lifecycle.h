/* Moves jobs from state to state, and tells the log and whoever waits for them. */
#pragma once

#include <uv.h>

#include "daemon/config.h"
#include "daemon/store/jobs.h"

/* Called when a job changes state, and for each line of its progress. `text` may be NULL. */
typedef void QueueListener(void *data, int64_t job, JobState state, const char *text);

/* What the queue shares with its executors. It lasts until they are closed, and is for the loop alone. */
typedef struct {
    uv_loop_t *loop;
    Store *store;
    const Config *config;
    bool paused;
    void (*wake)(void *queue); /* asks the queue to look at its stages again */
    void *queue;
    QueueListener *listener; /* may be NULL */
    void *listener_data;
} QueueContext;

/* Stores the move, brings `job` up to date, and announces it. */
bool lifecycle_move(const QueueContext *context, Job *job, Move move, GError **error);
void lifecycle_announce(const QueueContext *context, const Job *job, const char *text);
