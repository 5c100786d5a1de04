/* A commit's ancestors and tags: what `git describe` and the tools built on it read. */
#pragma once

#include "client/lib/sources/snapshot.h"

typedef struct Lineage Lineage;

/* The ancestors of the snapshot's `head`, in the repository at `dir`. `scratch` is a path for a temporary
 * file. */
Lineage *lineage_of_head(const char *dir, const Snapshot *snapshot, const char *scratch, GError **error);
/* What leads from its uncommitted changes to `head`. It is apart, so that snapshots share the rest. */
Lineage *lineage_of_changes(const char *dir, const Snapshot *snapshot, const char *scratch, GError **error);
void lineage_free(Lineage *lineage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lineage, lineage_free)

/* The name of its pack, which is that of the manifest in it (see schema/submission.h). */
const char *lineage_name(const Lineage *lineage);
/* Writes the objects of its pack to the file `list`, for `git pack-objects`. */
bool lineage_list(const Lineage *lineage, const char *dir, char **env, const char *list, GError **error);
