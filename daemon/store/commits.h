/* Commits' parents, subjects, tags and forges, as submitters' repositories have them. */
#pragma once

#include "daemon/store/store.h"
#include "schema/commit.h"
#include "schema/secrets/secrets.h"

/* Stores a list of RepositoryNotes, with `secrets`, which may be NULL, masked. It starts no transaction.
 * Notes that are `casual`, as those of an `ab` run are, add no tags and replace nothing. */
bool commits_note(Store *store, const GPtrArray *notes, const Secrets *secrets, bool casual, GError **error);
/* The same in a transaction of its own, for the notes that came with a job. */
bool commits_note_job(Store *store, int64_t job, const GPtrArray *notes, const Secrets *secrets,
                      GError **error);
/* The RepositoryNotes that another host needs for a job's commits. They name no folder. */
GPtrArray *commits_of_job(Store *store, int64_t job, GError **error);

/* Never NULL without an error: of an unknown commit, it has only `revision`. */
Commit *commits_describe(Store *store, const char *revision, GError **error);
/* The page that compares two commits: sets `*url`, to NULL if there is none. */
bool commits_compare_url(Store *store, const char *from, const char *to, char **url, GError **error);
/* Sets `*parents` to a list of texts, or to NULL if they are not known. */
bool commits_parents(Store *store, const char *revision, GPtrArray **parents, GError **error);
/* The folders in which tags were seen or may yet be made, the most recently used first. */
GPtrArray *commits_checkouts(Store *store, GError **error);
