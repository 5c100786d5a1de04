/* Follows a journal: reads it off the loop, stores its records, and announces their progress. */
#pragma once

#include "daemon/executors/executor.h"
#include "daemon/store/shards.h"
#include "schema/secrets/secrets.h"

typedef struct Follower Follower;

typedef struct {
    int64_t offset;   /* how much is stored */
    Ending *ending;   /* the stage's `end` record, or NULL if there is none so far */
    bool is_damaged;  /* it has stopped there, and `ending` says so */
    GError *unstored; /* what keeps the database from taking records; it keeps trying */
} JournalState;

/* Follows the stage's own journal, or if `shard` is not NULL that shard's. Takes `secrets`; if that is NULL,
 * they are read along with the records. `on_news` is called once the state has changed. */
Follower *follower_new(Stage *stage, const Shard *shard, Secrets *secrets, void (*on_news)(void *data),
                       void *data);
void follower_free(Follower *follower);

const JournalState *follower_state(const Follower *follower);
/* Whether all that was written before that monotonic time is stored. If not, `on_news` is called once it is.
 */
bool follower_catch_up(Follower *follower, int64_t moment_ns);
/* Why the journal cannot be read for now, or NULL. Only an executor's folder can be away like that. */
const char *follower_obstacle(const Follower *follower);
