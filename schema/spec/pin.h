/* Pins: what a variant's ref or path stood for when the job was submitted. */
#pragma once

#include "schema/spec/spec.h"

/* A lineage's pack is named by a blob in it, the manifest, whose lines are:
 *
 *     commit COMMIT        that it goes with
 *     abbrev LENGTH        of a short hash
 *     shallow COMMIT       one whose parents are left out
 *     tag OBJECT REF
 *
 * A snapshot has its head's lineage, and then one with these in place of the last three:
 *
 *     head COMMIT
 *     index TREE           what was staged */
typedef enum {
    PACK_COMMIT,  /* a commit and its files */
    PACK_LINEAGE, /* its ancestors and their tags */
    PACK_OVERLAY, /* one commit, of files to put on top of the checkout */
} PackKind;
extern const char *const pack_kind_names[];

/* A part of one repository's checkout. Its objects are in the job's sources/COMMIT.pack. */
typedef struct {
    const char *path;   /* "" for the top, or a submodule's path */
    const char *commit; /* the pack's name */
    PackKind kind;
} PinnedTree;

/* Strings are borrowed from the submission. */
typedef struct {
    const char *revision; /* the user's commit; NULL for a tree outside git */
    bool dirty;           /* the tree differs from `revision` */
    const char *prefix;   /* the folder of the checkout that the spec named; often "" */
    const char *parent;   /* of `revision`, if known */
    int64_t ordinal;      /* its date, moved past those of its ancestors; 0 if not known */
    const char *origin;   /* the submitter's own checkout, if there is one */
    GArray *trees;        /* PinnedTree, in the order of checking out; none for a tree used in place */
} Pin;

/* A variant without sources gets an empty pin. */
Pin *pin_load(const json_t *submission, const Variant *variant, GError **error);
void pin_free(Pin *pin);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pin, pin_free)
