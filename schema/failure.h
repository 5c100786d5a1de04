/* Why a job failed: the `error` of a journal's `end` record, of a job's status and of its report. */
#pragma once

#include "schema/record.h"

typedef enum {
    FAILED_CHECKOUT,
    FAILED_BUILD,
    FAILED_LIST,
    FAILED_LOAD,
    FAILED_TIMEOUT,
    FAILED_ELSEWHERE
} FailureStep;
static const char *const failure_step_names[] = { "checkout", "build", "list", "load", "timeout", NULL };

/* What code may act on. The message is for people. */
typedef enum { FAILURE_FULL_DISK, FAILURE_TIMES_ITSELF, FAILURE_CHANGED_INPUT, FAILURE_OTHER } FailureCause;
static const char *const failure_cause_names[] = { "full_disk", "times_itself", "changed_input", NULL };

#define FAILURE(X)                                                                                           \
    X(TEXT, message)                                                                                         \
    X(WORD, cause, FailureCause, failure_cause_names, FAILURE_OTHER, .sparse = true)                         \
    X(WORD, step, FailureStep, failure_step_names, FAILED_ELSEWHERE, .sparse = true)                         \
    X(TEXT, variant, .sparse = true)                                                                         \
    X(TEXT, kind, .sparse = true) /* of workload, which can run a command that times itself as it is */      \
    X(TEXT, log, .sparse = true)  /* its end */
DECLARE_RECORD(Failure, failure, FAILURE)
