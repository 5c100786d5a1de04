/* Finds the job that has given a commit its values already, in the series that a backfill would feed. */
#pragma once

#include "client/lib/sources/sources.h"
#include "schema/backfill.h"

typedef struct Precedent Precedent;

/* `submission` is of one job of the backfill, for any commit. */
Precedent *precedent_new(Sources *sources, const Submission *submission, GError **error);
void precedent_free(Precedent *precedent);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Precedent, precedent_free)

/* Sets `*job` to one that has measured the commit, or is about to; or to 0. */
bool precedent_find(const Precedent *precedent, Link *link, const char *revision, int64_t *job,
                    GError **error);
