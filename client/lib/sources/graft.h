/* Puts one checkout's suite into another's commit, so that the second is built and run with it where it
 * belongs, beside its own code. Neither repository is written to. */
#pragma once

#include "client/lib/sources/snapshot.h"
#include "schema/spec/suite.h"
#include "schema/submission.h"

typedef struct Graft Graft;

/* Takes `suite`, and `listing`: all the files of the checkout that owns the suite, whose commands start in
 * `start`. Their Git must outlive the graft. */
Graft *graft_new(SuitePaths *suite, GPtrArray *listing, const char *start, GError **error);
void graft_free(Graft *graft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Graft, graft_free)

const char *graft_start(const Graft *graft);
/* Of the suite's paths and content. */
const char *graft_digest(const Graft *graft);

/* Changes the snapshot of the repository in `dir`, which is at `path` in the pin's checkout, and tells the
 * pin. `scratch` is a path for a temporary folder. */
bool graft_apply(const Graft *graft, Pin *pin, const char *dir, const char *path, Snapshot *snapshot,
                 const char *scratch, GError **error);
