/* A worker: the process that has one variant's workload loaded. Sending and receiving are separate, so that
 * several workers can be busy at once. */
#pragma once

#include "daemon/runner/workloads/launch.h"
#include "schema/spec/cases.h"

/* Errors of this domain end one case; any other ends the job. */
#define CASE_ERROR g_quark_from_static_string("matrix-case-error")
typedef enum { CASE_BROKE, CASE_SKIPPED, CASE_MISSING } CaseErrorCode;

typedef struct Worker Worker;

Worker *worker_start(Attempt *attempt, const PlacedVariant *placed, Pass pass, uint32_t round,
                     GError **error);
/* Waits until the workload is loaded. Failing to load ends the job. */
bool worker_await(Worker *worker, GError **error);
/* Kills the process. What it started is left for tree_end(). */
void worker_free(Worker *worker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Worker, worker_free)

pid_t worker_pid(const Worker *worker);
const PlacedVariant *worker_variant(const Worker *worker);
/* How long loading the workload may take. */
int64_t worker_load_limit_ns(const Worker *worker);
/* Whether it has been seen to print in the current case. It has to wait once its pipe is full, unless it is
 * being awaited. */
bool worker_has_printed(const Worker *worker);
/* Whether it can take another case. */
bool worker_is_usable(const Worker *worker);

G_GNUC_NULL_TERMINATED void worker_send(Worker *worker, const char *field, ...);
void worker_send_fields(Worker *worker, const char *const *fields);
/* With `recheck`, the case's `close` will ask for its outcome, and the case can be surveyed. */
void worker_send_open(Worker *worker, const Case *id, bool recheck);
void worker_send_run(Worker *worker, int64_t dropped, int64_t calls);
/* The same, for times without what other processes took, unless the calls wait for something. */
void worker_send_run_in_own_time(Worker *worker, int64_t dropped, int64_t calls);
/* Makes reading the result a part of the open case's further calls, where the workload is Python. */
void worker_count_reading(Worker *worker);

/* The next reply's fields. Waiting longer than `limit_ns` is a hang. */
GStrv worker_receive(Worker *worker, int64_t limit_ns, GError **error);
bool worker_receive_ok(Worker *worker, int64_t limit_ns, GError **error);
/* The reply to `run`: total times, NaN where a metric does not apply. */
bool worker_receive_times(Worker *worker, int64_t limit_ns, double total_ns[TIME_N_METRICS], GError **error);
/* The same reply, for its counters: an object, which may be empty. */
json_t *worker_receive_counters(Worker *worker, int64_t limit_ns, GError **error);
/* The reply to `close`: the worker's remarks that are not empty, by name. */
json_t *worker_receive_remarks(Worker *worker, int64_t limit_ns, GError **error);

/* Makes a timing worker that has a context trace its further cases, for traces_collect(). */
bool worker_start_tracing(Worker *worker, GError **error);
