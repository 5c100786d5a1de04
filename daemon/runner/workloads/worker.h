/* A worker: the process that has one variant's workload loaded, and the lines that pass to and from it.
 * Sending and receiving are separate, so that several workers can be busy at once. */
#pragma once

#include "daemon/runner/job/case_result.h"
#include "daemon/runner/process/launched.h"
#include "daemon/runner/workloads/launch.h"

typedef struct Worker Worker;

Worker *worker_start(Measurement *measurement, const PlacedVariant *placed, const Purpose *purpose,
                     uint32_t round, GError **error);
/* A worker that `tool` has started, and that has connected on `fd`, which it takes.
 * Neither is ever killed or reaped here. */
Worker *worker_adopt(Measurement *measurement, const PlacedVariant *placed, const Purpose *purpose, int fd,
                     const Launched *tool);
/* Waits until the workload is loaded. Failing to load ends the job. */
bool worker_await(Worker *worker, GError **error);
/* Does both to replace `*worker`, which may be NULL, unless that can take another case. */
bool worker_ensure(Worker **worker, Measurement *measurement, const PlacedVariant *placed,
                   const Purpose *purpose, GError **error);
/* Kills the process, once one that `tears_down` has. What it started is left for tree_end(). */
void worker_free(Worker *worker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Worker, worker_free)

pid_t worker_pid(const Worker *worker);
/* What it takes its own id to be, which differs in some containers. */
pid_t worker_inner_pid(const Worker *worker);
const PlacedVariant *worker_variant(const Worker *worker);
/* How long loading the workload may take. */
int64_t worker_load_limit_ns(const Worker *worker);
/* Whether it has been seen to print in the current case. It has to wait once its pipe is full, unless it is
 * being awaited. */
bool worker_has_printed(const Worker *worker);
/* Whether it can take another case. */
bool worker_is_usable(const Worker *worker);
/* Forgets what earlier cases printed. */
void worker_begin_case(Worker *worker);
const Purpose *worker_purpose(const Worker *worker);
/* For one that a request has given another. */
void worker_set_purpose(Worker *worker, const Purpose *purpose);

/* The fields end with NULL, which the macro adds. */
void worker_send_fields(Worker *worker, const char *const *fields);
#define worker_send(worker, ...) worker_send_fields(worker, (const char *const[]){ __VA_ARGS__, NULL })

/* The next reply's fields. Waiting longer than `limit_ns` is a hang. */
GStrv worker_receive(Worker *worker, int64_t limit_ns, GError **error);
/* The same, for a reply that must be `ok` and have at least `count` fields after that. */
GStrv worker_receive_fields(Worker *worker, guint count, int64_t limit_ns, GError **error);
bool worker_receive_ok(Worker *worker, int64_t limit_ns, GError **error);
