/* A schedule's `notify` command, as docs/nightly.md describes it. */
#pragma once

#include "client/lib/link.h"
#include "schema/schedule.h"
#include "schema/spec/spec.h"

typedef struct {
    const char *command; /* NULL if there is none */
    const Spec *spec;    /* whose variables it gets; may be NULL */
    char **env;
} Notifier;

/* The run must have a job. */
bool notify_run(Link *link, const Notifier *notifier, const ScheduledRun *run, RunOutcome outcome,
                GError **error);
