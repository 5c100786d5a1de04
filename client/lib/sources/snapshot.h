/* A working tree as a commit. The user's index and object store are not written to. */
#pragma once

#include "schema/util/git.h"

typedef struct {
    char *head;   /* NULL if there is no commit yet, or no repository */
    char *commit; /* `head` itself if nothing differs from it */
    char *index;  /* the tree of what is staged; may be NULL */
    GStrv env;    /* with which git can read the commit */
} Snapshot;

typedef enum {
    SNAPSHOT_WORK_TREE, /* the tracked and unignored files, from the top of a work tree */
    SNAPSHOT_FOLDER,    /* the unignored files of any folder */
    SNAPSHOT_VERBATIM,  /* all of a folder's files, whatever the user has configured */
} SnapshotKind;

/* Records the files under `dir`. New objects go into the empty folder `scratch`. The same files always give
 * the same commit. */
bool snapshot_take(Snapshot *snapshot, const char *dir, SnapshotKind kind, const char *scratch,
                   GError **error);
/* The same for those of a folder's unignored files that are at the paths, which need not exist. */
bool snapshot_take_part(Snapshot *snapshot, const char *dir, const GPtrArray *paths, const char *scratch,
                        GError **error);
/* The same for a commit that the repository at `dir` has already. */
bool snapshot_of_commit(Snapshot *snapshot, const char *dir, const char *commit, const char *scratch,
                        GError **error);
/* Lets it use the objects that `lender` can read. */
bool snapshot_borrow(const Snapshot *snapshot, const char *dir, const Git *lender, GError **error);
/* Gives it a commit of other files: `index` is input for `git update-index -z --index-info`. */
bool snapshot_replace(Snapshot *snapshot, const char *dir, const GString *index, const char *scratch,
                      GError **error);
void snapshot_clear(Snapshot *snapshot);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Snapshot, snapshot_clear)
