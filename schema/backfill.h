/* What a backfill asks of the daemon, to leave out the commits that history has. */
#pragma once

#include "schema/submission.h"

/* What the name of a backfill starts with. Its members have the spec's own name. */
#define BACKFILL_PREFIX "backfill "

/* The request `measured`. */
#define MEASURED_REQUEST(X) X(TEXT, name) X(TEXT, variant) X(TEXT, revision)
DECLARE_RECORD(MeasuredRequest, measured_request, MEASURED_REQUEST)

/* In its reply: a job of this host that gave values for that commit, or that has not ended. */
#define MEASURING_JOB(X)                                                                                     \
    X(INT, job)                                                                                              \
    X(BOOL, ended)                                                                                           \
    X(PAIRS, files) /* their hashes, by name; known once it has ended */                                     \
    X(RECORD, submission, Submission, submission, .lenient = true)
DECLARE_RECORD(MeasuringJob, measuring_job, MEASURING_JOB)
