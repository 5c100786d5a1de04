/* Two kinds of executor that run nothing: a test sees which stages were started, and ends them. */
#pragma once

#include "daemon/executors/executor.h"

/* The first is for this host. The second is remote, and has the setting `builds_there`. */
extern const ExecutorKind scripted_executor, scripted_cluster;

typedef struct {
    GString *events;    /* what the queue has asked for, such as "build 1, measure 1, cancel 1" */
    GPtrArray *stages;  /* those that it has not released */
    bool has_leftovers; /* an earlier daemon's processes are still there */
    bool was_interrupted;
} Script;
extern Script script;
