/* The requests that take a worker through a case, and their replies. docs/internals.md has the protocol. */
#pragma once

#include "daemon/runner/workloads/worker.h"

/* What a worker says in its reply to `close`, `mislead` or `survey`. */
#define REMARKS(X)                                                                                           \
    X(TEXT, mismatch) /* one that it found by itself */                                                      \
    X(TEXT, finding)  /* the same without the variant's name, if that has it */                              \
    X(TEXT, empty)    /* why the outcome proves nothing */                                                   \
    X(BOOL, expected) /* it wrote expected values too, to PATH.expected */                                   \
    X(TEXT, raised)   /* where an exception was expected: "call", "finish" or "nothing" */                   \
    X(TEXT, note)     /* lines for the report */                                                             \
    X(TEXT, untimed)  /* why the case cannot be timed */                                                     \
    X(BOOL, declines_timing)                                                                                 \
    X(TEXT, changes)                 /* a line for each input that the call changed */                       \
    X(BOOL, unrepeatable)            /* a call did other work once those were put back */                    \
    X(MAYBE_INT, status)             /* of a command */                                                      \
    X(TEXT, errors, .key = "stderr") /* and the end of what it wrote there */                                \
    X(BOOL, suspect)                 /* the call after a misleading one is worth checking */                 \
    X(TEXT, metric)                  /* these four are of a case that gives its own number */                \
    X(TEXT, unit)                                                                                            \
    X(TEXT, taking)                                                                                          \
    X(TEXT, value)                                                                                           \
    X(TEXT, times) /* these three are a survey's */                                                          \
    X(INT, outcomes)                                                                                         \
    X(INT, read_ns)
DECLARE_RECORD(Remarks, remarks, REMARKS)

/* What the calls of a `run` used. Each is NaN unless the worker says. */
typedef struct {
    double cpu_ns; /* of the thread that made them, or of all of a command's processes */
    double own_ns; /* their time without what other processes took; if they waited, only of a first call */
    double peak_bytes; /* of a command's largest process */
} Used;

/* What a worker's other threads, and the children that it has reaped, have used since it started. */
typedef struct {
    double cpu_ns;
    double peak_bytes; /* of the largest child */
} Others;

/* With `recheck`, the case's `close` will ask for its outcome, and the case can be surveyed. */
void request_open(Worker *worker, const Case *id, bool recheck);
/* Tells a worker that has just opened the case which inputs to put back before each call. */
void request_restore(const CaseResult *case_result, Worker *worker);
/* Makes reading the result a part of the open case's further calls, where results can be lazy. */
void request_reading(Worker *worker);
/* The first of those, and the second if the case times reading. */
void request_conduct(const CaseResult *case_result, Worker *worker);
/* With `own_time`, the times leave out what other processes took, unless the calls wait for something. */
void request_run(Worker *worker, int64_t dropped, int64_t calls, bool own_time);
/* A run whose times are left as they are, and whose reply says what the calls used, as one in own time does.
 */
void request_metered_run(Worker *worker, int64_t dropped, int64_t calls);
/* The reply to `run`: total times, NaN where a metric does not apply. */
bool request_await_times(Worker *worker, int64_t limit_ns, double total_ns[TIME_N_METRICS], GError **error);
bool request_await_used(Worker *worker, int64_t limit_ns, double total_ns[TIME_N_METRICS], Used *used,
                        GError **error);
/* The same reply, for its counters, which it sets among the `figures`. */
bool request_await_counters(Worker *worker, int64_t limit_ns, GPtrArray *figures, GError **error);
Remarks *request_await_remarks(Worker *worker, int64_t limit_ns, GError **error);

/* These wait for their replies. */

bool request_others(Worker *worker, int64_t limit_ns, Others *others, GError **error);
/* Closes the case, without its outcome. */
bool request_close(Worker *worker, int64_t limit_ns, GError **error);
/* Makes a timing worker that has a context trace its further cases, for traces_collect(). */
bool request_tracing(Worker *worker, GError **error);
/* Sets the case up, makes the calls and has their outcome written to `path`. `took_ns` may be NULL. */
Remarks *request_call(const CaseResult *case_result, Worker *worker, int64_t calls, const char *path,
                      double *took_ns, GError **error);
