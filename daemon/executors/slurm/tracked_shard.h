/* A shard, with what its journal and Slurm have said of it. Its journal says how it went. Slurm is heard only
 * to explain one that stops short, or has not begun. */
#pragma once

#include "daemon/executors/follower.h"
#include "daemon/executors/slurm/slurm.h"

typedef struct {
    Stage *stage;
    const SlurmSettings *settings; /* NULL if the config no longer has its executor */
    Shard *row;
    GStrv clusters;     /* that it may be on */
    Follower *follower; /* while Slurm has it, or may have */
    SlurmJob *listed;   /* by the latest listing that settled it; or NULL */
    int absences;       /* the listings in a row in which it was over or absent */
    int64_t first_absent_ns, last_absent_ns;
    GError *refusal;   /* of sbatch */
    bool is_prepared;  /* its folder is */
    bool is_cancelled; /* scancel has been called, and no listing has shown it alive since */
    void (*wake)(void *data);
    void *data;
} TrackedShard;

/* Takes `row`. `wake` asks for tracked_shard_advance(). */
TrackedShard *tracked_shard_new(Stage *stage, Shard *row, void (*wake)(void *data), void *data);
void tracked_shard_free(void *shard);

bool tracked_shard_move(TrackedShard *shard, ShardState state, GError **error);
/* Takes `ending`. */
bool tracked_shard_end(TrackedShard *shard, Ending *ending, GError **error);
/* Takes in what sbatch gave: an id, or else `refusal`. */
void tracked_shard_note_submission(TrackedShard *shard, const char *id, const GError *refusal);
/* The SlurmListings must be later than its submission. Returns whether it wants the next ones soon. */
bool tracked_shard_note_listings(TrackedShard *shard, const GPtrArray *listings);
/* Makes the move that is due, if any. */
bool tracked_shard_advance(TrackedShard *shard, GError **error);
/* What it waits for, or NULL. `listings` are the latest, or NULL. */
char *tracked_shard_explain(const TrackedShard *shard, const GPtrArray *listings);
