/* A working tree as a commit. The user's index and object store are not written to. */
#pragma once

#include "schema/util/base.h"

typedef struct {
    char *head;   /* NULL if there is no commit yet, or no repository */
    char *commit; /* `head` itself if nothing differs from it */
    GStrv env;    /* with which git can read the commit */
} Snapshot;

/* Records the tracked and unignored files under `dir`: the top of a work tree if `in_git`, or else any
 * folder. New objects go into the empty folder `scratch`. The same files always give the same commit. */
bool snapshot_take(Snapshot *snapshot, const char *dir, bool in_git, const char *scratch, GError **error);
void snapshot_clear(Snapshot *snapshot);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Snapshot, snapshot_clear)
