/* Submits past commits as the members of one job, which is waited for and cancelled as a sweep is. */
#pragma once

#include "client/lib/precedent.h"

/* One commit, at one point of the spec's sweep. */
typedef struct {
    const Pair *commit; /* its hash and subject */
    const char *name;   /* of the job */
    const Precedent *precedent;
    guint place;   /* in the range */
    int64_t job;   /* 0 if there is a problem */
    bool is_new;   /* the job is this backfill's */
    char *problem; /* why its sources could not be had */
} BackfillEntry;

typedef struct {
    char *name;
    GPtrArray *commits; /* all of the range's */
    GPtrArray *points;
    GPtrArray *entries; /* in the order of their turns */
    int64_t job;        /* 0 if there was nothing to submit */
} Backfill;

/* `steps` is how many of the range's commits to have, or 0 for all. It changes `submission`. */
Backfill *backfill_submit(Link *link, Submission *submission, const char *range, int64_t steps,
                          GError **error);
void backfill_free(Backfill *backfill);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Backfill, backfill_free)
