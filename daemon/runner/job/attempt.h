/* One attempt at a job, as matrix-run sees it: a folder, a spec and a journal. */
#pragma once

#include "daemon/runner/job/full_disk.h"
#include "daemon/runner/job/placed_variant.h"
#include "schema/job_folder.h"
#include "schema/journal.h"
#include "schema/report.h"

struct Attempt {
    char *dir;
    JobDescription *job;
    const Submission *submission;
    Spec *spec;
    const char *cache_dir;
    uint32_t seed;
    int64_t started_ns;    /* of this stage, by the calendar */
    int64_t deadline_ns;   /* of the job's timeout, by the monotonic clock, unless the stage is suspended */
    const GpuChoice *gpus; /* the model and architecture that the job is for; NULL on a CPU */
    const char *gpu;       /* the UUID of the one that it holds, while measuring */
    Card *card;            /* and what its driver says of it */
    bool on_node;          /* of a cluster */
    guint shard, shards;   /* it measures every `shards`th case, from number `shard` on */
    json_t *site;          /* with several shards: this one's host and GPU, for each of its rows */
    char *data_sha256;     /* of all the spec's data sets, while measuring; NULL if it has none */
    GPtrArray *notes, *workload_notes;
    FullDisk *full_disk;
    GPtrArray *variants;       /* in the order of the spec's variants */
    bool variants_share_files; /* two of them were seen to write the same one */
    char *journal_path, *log_path, *files_dir, *scratch_dir, *exchange_dir;
    Journal *journal; /* open only in the process that does the work */
    Failure *blame;   /* what the `end` record has if the stage fails: the step, the variant, the log's end */
};

Attempt *attempt_load(const char *dir, GError **error);
void attempt_free(Attempt *attempt);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Attempt, attempt_free)

static inline PlacedVariant *attempt_variant(const Attempt *attempt, guint position)
{
    return attempt->variants->pdata[position];
}

/* Whether the variants must load, set up and be surveyed one at a time. On a GPU, an autotuner chooses by
 * timing what it tries. */
static inline bool attempt_is_in_turn(const Attempt *attempt)
{
    return attempt->gpu || attempt->variants_share_files;
}

/* Says what is happening, in the log and to whoever waits for the job. */
G_GNUC_PRINTF(2, 3) void attempt_progress(Attempt *attempt, const char *format, ...);
/* Adds facts to a variant's environment, and releases them. */
void attempt_record_environment(const Attempt *attempt, const PlacedVariant *placed, json_t *facts);
/* Adds a remark on the whole job to its report, once. */
G_GNUC_PRINTF(2, 3) void attempt_note(Attempt *attempt, const char *format, ...);
/* The same for one of the workload's own, which informs where the others warn. */
void attempt_add_workload_note(Attempt *attempt, const char *note);
/* Tells the daemon that this stage now loads the CPUs, or now needs them quiet. */
void attempt_enter_busy_phase(Attempt *attempt);
/* Sets those members of the job's report that are not NULL. */
void attempt_record_findings(const Attempt *attempt, const Findings *findings);
/* The end of what has been logged since `log_offset`. */
char *attempt_log_tail(const Attempt *attempt, int64_t log_offset);
/* Notes which step is failing the job, with what it logged. `placed` may be NULL. */
void attempt_blame(Attempt *attempt, FailureStep step, const PlacedVariant *placed, int64_t log_offset);
/* Forgets that, when the job goes on after all. */
void attempt_clear_blame(Attempt *attempt);
