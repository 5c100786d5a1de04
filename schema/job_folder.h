/* A job's folder: all that matrixd and matrix-run share. The daemon writes JOB_DESCRIPTION before each stage,
 * and the runner writes the journal and the rest. */
#pragma once

#include "schema/submission.h"

#define JOB_DESCRIPTION "job.json"
#define JOB_FILES "files"     /* the spec's */
#define JOB_SOURCES "sources" /* a pack for each pinned tree */
#define JOB_LOG "log"
#define JOB_TIMELINE "timeline.jsonl"
#define JOB_OUTPUTS "outputs.jsonl"
#define JOB_ARTIFACTS "artifacts.jsonl" /* each has a `path`, and `data` in base64 */
/* What the build stage leaves for the measure stage. */
#define JOB_CACHE_ENTRIES "slots.json"
#define JOB_TARGETS "targets.json"
#define JOB_DATA "data-sets"
#define JOB_BUILD_TIME "build-ns"

/* Bytes on a local runner's control socket. Its end means stop. */
enum { CONTROL_SUSPEND = 's', CONTROL_RESUME = 'r' };

/* The CPUs that each stage keeps to; none is any. */
#define STAGE_CPUS(X) X(INTS, build) X(INTS, measure)
DECLARE_RECORD(StageCpus, stage_cpus, STAGE_CPUS)

/* A folder for `matrixctl debug` is in the daemon's staging folder, and its name starts so. It has a job's
 * description and cache entries, and links to its files and sources. */
#define DEBUG_FOLDER_PREFIX "debug-"

/* What a `debug` request asks for. */
#define DEBUG_PLAN(X)                                                                                        \
    X(TEXT, name, .key = "case", .required = true)                                                           \
    X(TEXT, variant, .required = true)                                                                       \
    X(TEXT, target, .sparse = true) /* this and the next two are from the case's row, if it has one */       \
    X(PAIRS, axes, .nullable = true)                                                                         \
    X(BOOL, timed)                                                                                           \
    X(INT, calls)         /* 0 for the usual number */                                                       \
    X(INT, duration_ns)   /* to go on calling for, in their place */                                         \
    X(PAIRS, environment) /* these two are the daemon's to set: what the job inherits, */                    \
    X(BOOL, lacks_files)  /* and whether gc has taken some of its files */
DECLARE_RECORD(DebugPlan, debug_plan, DEBUG_PLAN)

#define JOB_DESCRIPTION_MEMBERS(X)                                                                           \
    X(INT, format) /* JOURNAL_FORMAT */                                                                      \
    X(INT, job)                                                                                              \
    X(INT, attempt)                                                                                          \
    X(INT, seed)                                                                                             \
    X(TEXT, cache, .required = true)                                                                         \
    X(INT, max_log_bytes)                                                                                    \
    X(TEXT, cuda_arch, .sparse = true) /* an executor's, for a build that sees no GPU */                     \
    X(RECORD, foreign, ForeignRules, foreign_rules)                                                          \
    X(RECORD, submission, Submission, submission, .required = true)                                          \
    X(TEXT, gpu, .sparse = true) /* the UUID of the leased one */                                            \
    X(RECORD, cpus, StageCpus, stage_cpus, .sparse = true)                                                   \
    X(INT, shard, .sparse = true)                                                                            \
    X(INT, shards, .sparse = true)                                                                           \
    X(BOOL, build_here, .sparse = true) /* on the cluster's node */                                          \
    X(RECORD, debug, DebugPlan, debug_plan, .sparse = true)
DECLARE_RECORD(JobDescription, job_description, JOB_DESCRIPTION_MEMBERS)

JobDescription *job_folder_read(const char *dir, GError **error);
/* For the daemon's user alone, since it has the submission's secrets. */
bool job_folder_write(const char *dir, const JobDescription *description, GError **error);
