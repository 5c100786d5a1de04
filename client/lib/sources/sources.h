/* Pins a spec's refs and trees to commits, and sends their objects, so that the daemon never reads the
 * submitter's checkout. */
#pragma once

#include "client/lib/link.h"
#include "schema/spec/spec.h"
#include "schema/submission.h"

typedef struct Sources Sources;

Sources *sources_new(void);
void sources_free(Sources *sources);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sources, sources_free)

/* The folder on this host that a variant's files come from, or NULL. */
const char *sources_local_folder(const Variant *variant);
/* The variant's entry for a submission's `pins`. It must have a ref or a path. */
Pin *sources_pin(Sources *sources, const Variant *variant, GError **error);
/* Gives each of a job's pins `accept`: the cases that its commits since the baseline accept. */
void sources_read_trailers(const Sources *sources, const Spec *spec, GPtrArray *pins);
/* Uploads the pinned commits that the daemon lacks. */
bool sources_send(Sources *sources, Link *link, GError **error);
