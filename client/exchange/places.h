/* Where imported commits stand in history. A result file has only a date, and asv's is the author's, which a
 * rebase leaves out of order. */
#pragma once

#include "schema/util/base.h"

typedef struct Places Places;

Places *places_new(void);
void places_free(Places *places);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Places, places_free)

/* A commit's ordinal, as a submitted job would give it. The commit is sought in the repository of the current
 * folder, and in that of `file`. 0 if neither has it. */
int64_t places_find(Places *places, const char *revision, const char *file);
/* How many commits were not found. */
guint places_count_unknown(const Places *places);
