/* Has the kernel say what is done to a checkout, by whichever process on this host. That takes in what no
 * preloaded library sees: system calls that are made directly or from inside libc, servers and containers. */
#pragma once

#include "daemon/runner/build/contents.h"

typedef struct {
    guint openings;
    bool is_altered;  /* in its content, dates or permissions */
    bool is_replaced; /* made, removed or renamed */
} Sighting;

typedef struct Witness Witness;

/* Watches the folders in `contents`, but not those that are made later. */
Witness *witness_start(const char *entry, const Contents *contents);
/* Frees it. Returns a Sighting for each path from the entry, or fails if any may be missing. */
GHashTable *witness_finish(Witness *witness, GError **error);
