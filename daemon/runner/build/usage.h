/* What a cache entry's build did with its checkout and `files`. */
#pragma once

#include "daemon/runner/build/contents.h"

typedef enum {
    USAGE_SOUGHT = 1 << 0,  /* whether it is there, and its permissions, can have mattered */
    USAGE_CONTENT = 1 << 1, /* so can what it holds: it was opened, altered, or asked for its size and date */
    USAGE_LISTED = 1 << 2,  /* so can the names in this folder */
    USAGE_REPLACED = 1 << 3, /* it was made, removed or renamed, with all that is below it */
} UsageFlag;

/* Which members of a Contents can have mattered. */
typedef enum { GIT_HISTORY = 1 << 0, GIT_DIRTY = 1 << 1, GIT_STATUS = 1 << 2 } GitUsage;

typedef struct {
    GHashTable *flags; /* by path from the entry. Files that it read outside are there by absolute path. */
    guint git;
    char *doubt; /* why it may have used more; or NULL */
} Usage;

/* Gives a new entry an empty record. */
bool usage_begin(const char *entry, GError **error);
Usage *usage_load(const char *entry);
void usage_free(Usage *usage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Usage, usage_free)

static inline guint usage_of(const Usage *usage, const char *name)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(usage->flags, name));
}

/* Runs one command of the variant's build, as launched_run_shell() does, and adds what it used to the
 * record. `env` is from footprint_watch(), and the footprint is left to be collected. */
bool usage_run(const PlacedVariant *placed, const char *command, char **env, const char *output, int *status,
               GError **error);
