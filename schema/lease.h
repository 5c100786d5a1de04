/* What became of the commands that the daemon's config names for each lease. */
#pragma once

#include "schema/record.h"

typedef enum { HOOK_BEFORE, HOOK_AFTER, HOOK_COUNT } Hook;
static const char *const hook_names[] = { "before", "after", NULL };

/* A `before` is stopped when its lease ends first. One is interrupted when what supervised it was killed. */
typedef enum { HOOK_PASSED, HOOK_FAILED, HOOK_STOPPED, HOOK_INTERRUPTED } HookOutcome;
static const char *const hook_outcome_names[] = { "passed", "failed", "stopped", "interrupted", NULL };

#define HOOK_RUN(X)                                                                                          \
    X(TEXT, command)                                                                                         \
    X(WORD, outcome, HookOutcome, hook_outcome_names, HOOK_FAILED)                                           \
    X(MAYBE_INT, status) /* if it exited by itself */                                                        \
    X(TEXT, detail)      /* how it ended, in words */                                                        \
    X(MAYBE_INT, duration_ns)                                                                                \
    X(TEXT, output) /* its end */
DECLARE_RECORD(HookRun, hook_run, HOOK_RUN)

/* A report's `lease`. `unrestored` says how the command after the device's previous lease failed. */
#define LEASE_HOOKS(X)                                                                                       \
    X(TEXT, device)                                                                                          \
    X(TEXT, unrestored) X(RECORD, before, HookRun, hook_run) X(RECORD, after, HookRun, hook_run)
DECLARE_RECORD(LeaseHooks, lease_hooks, LEASE_HOOKS)
