/* Pins a spec's refs and trees to commits, and sends their objects, so that the daemon never reads the
 * submitter's checkout. */
#pragma once

#include "client/lib/link.h"
#include "client/lib/sources/graft.h"
#include "client/lib/sources/listing.h"

typedef struct Sources Sources;

Sources *sources_new(void);
void sources_free(Sources *sources);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sources, sources_free)

/* The folder on this host that a variant's files come from, or NULL. */
const char *sources_local_folder(const Variant *variant);
/* The variant's entry for a submission's `pins`. It must have a ref or a path, unless it gets a `graft`. */
Pin *sources_pin(Sources *sources, const Variant *variant, const Graft *graft, GError **error);

/* What a variant's checkout would hold, submodules included. */
typedef struct {
    GPtrArray *listing;
    char *start; /* the folder that the spec names */
} Survey;

/* `sources` owns the result, and sends nothing of it. Of a folder that is in no repository only the paths
 * that are `wanted` are read, unless that is NULL. */
const Survey *sources_survey(Sources *sources, const Variant *variant, const GPtrArray *wanted,
                             GError **error);
/* Gives each of a job's pins `accept`: the cases that its commits since the baseline accept. */
void sources_read_trailers(const Sources *sources, const Spec *spec, GPtrArray *pins);
/* The RepositoryNotes of the commits that have been pinned. */
const GPtrArray *sources_notes(const Sources *sources);
/* Uploads the pinned commits that the daemon lacks. */
bool sources_send(Sources *sources, Link *link, GError **error);
