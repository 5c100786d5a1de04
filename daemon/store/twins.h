/* A *twin* of an imported variant is a stored job of the same name and time, with a variant of the same name,
 * revision, device and method. Overlapping dumps make twins, and so does an asv file that has grown. */
#pragma once

#include "daemon/store/series.h"

typedef struct Twins Twins;

/* Those of a subject whose ordinal is its time, other than the job `except`. `revision` must outlive them. */
Twins *twins_find(Store *store, const Subject *subject, const char *revision, int64_t except, GError **error);
void twins_free(Twins *twins);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Twins, twins_free)

/* Removes from a result's figures those that a twin has. If that leaves none, or if it had none and a twin's
 * case ended with the same parity, returns that twin. Otherwise 0, or -1 on failure. */
int64_t twins_remove_stored(Twins *twins, const Subject *subject, const char *parity, GArray *figures,
                            GError **error);
/* Moves those that `owner` imported to their commit's place in history, which is now known. */
bool twins_place(const Twins *twins, int64_t owner, int64_t ordinal, GError **error);
