/* What is known of commits besides their hashes. */
#pragma once

#include "schema/record.h"

/* `url` is its page on the forge. A commit that no submission has described has only its `revision`. */
#define COMMIT(X) X(TEXT, revision) X(TEXT, subject) X(TEXTS, tags) X(TEXT, url)
DECLARE_RECORD(Commit, commit, COMMIT)

/* Only one that is measured has a subject. */
#define ANCESTOR(X) X(TEXT, revision, .required = true) X(TEXTS, parents) X(TEXT, subject, .sparse = true)
DECLARE_RECORD(Ancestor, ancestor, ANCESTOR)

/* What a submitter's repository says of a job's commits. It goes with the request, and not with the job. */
#define REPOSITORY_NOTES(X)                                                                                  \
    X(TEXT, forge)    /* the address of its front page, as forge_from_remote() gives it */                   \
    X(TEXT, checkout) /* its folder on the submitter's host */                                               \
    X(LIST, commits, ancestor)                                                                               \
    X(PAIRS, tags) /* the commit of each */                                                                  \
    X(BOOL, has_all_tags)
DECLARE_RECORD(RepositoryNotes, repository_notes, REPOSITORY_NOTES)
