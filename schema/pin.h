/* Pins: what a variant's ref or path stood for when the job was submitted. */
#pragma once

#include "schema/spec.h"

/* One repository to check out. Its objects are in the job's sources/COMMIT.pack. */
typedef struct {
    const char *path; /* "" for the top, or a submodule's path */
    const char *commit;
} PinnedTree;

/* Strings are borrowed from the submission. */
typedef struct {
    const char *revision; /* the user's commit; NULL for a tree outside git */
    bool dirty;           /* the tree differs from `revision` */
    const char *prefix;   /* the folder of the checkout that the spec named; often "" */
    const char *parent;   /* of `revision`, if known */
    int64_t ordinal;      /* its date, moved past those of its ancestors; 0 if not known */
    const char *origin;   /* the submitter's own checkout, if there is one */
    GArray *trees;        /* PinnedTree, parents before their submodules; none for a tree used in place */
} Pin;

/* A variant without sources gets an empty pin. */
Pin *pin_load(const json_t *submission, const Variant *variant, GError **error);
void pin_free(Pin *pin);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pin, pin_free)
