/* One run of gc: removes the least recently used builds, logs, commits and files until they take no more than
 * `max_bytes`. What an unfinished job may need stays, and so do uncommitted changes that were measured. */
#pragma once

#include "daemon/config.h"

typedef struct {
    int64_t max_bytes;
    bool dry_run;
    int64_t freed_bytes, kept_bytes, uncommitted_bytes;
} Collection;

/* This blocks: it is for an errand in LANE_GC. */
bool collection_run(const Config *config, Collection *collection, GError **error);
