/* What became of the commands that the daemon's config names for each lease. */
#pragma once

#include "schema/record.h"

typedef enum { LEASE_BEFORE, LEASE_AFTER, LEASE_MOMENTS } LeaseMoment;
static const char *const lease_moment_names[] = { "before", "after", NULL };

/* A `before` is stopped when its lease ends first. One is interrupted when what supervised it was killed. */
typedef enum { COMMAND_PASSED, COMMAND_FAILED, COMMAND_STOPPED, COMMAND_INTERRUPTED } CommandOutcome;
static const char *const command_outcome_names[] = { "passed", "failed", "stopped", "interrupted", NULL };

#define COMMAND_RUN(X)                                                                                       \
    X(TEXT, command)                                                                                         \
    X(WORD, outcome, CommandOutcome, command_outcome_names, COMMAND_FAILED)                                  \
    X(MAYBE_INT, status) /* if it exited by itself */                                                        \
    X(TEXT, detail)      /* how it ended, in words */                                                        \
    X(MAYBE_INT, duration_ns)                                                                                \
    X(TEXT, output) /* its end */
DECLARE_RECORD(CommandRun, command_run, COMMAND_RUN)

/* A report's `lease`. `unrestored` says how the command after the device's previous lease failed. */
#define REPORT_LEASE(X)                                                                                      \
    X(TEXT, device)                                                                                          \
    X(TEXT, unrestored) X(RECORD, before, CommandRun, command_run) X(RECORD, after, CommandRun, command_run)
DECLARE_RECORD(ReportLease, report_lease, REPORT_LEASE)
